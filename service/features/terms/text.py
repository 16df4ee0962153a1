"""Free text as sparse TF-IDF terms."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
from scipy.sparse import csr_array, hstack

from service.features.terms.words import count_words, ones, tells_of_a_topic
from service.table import Chunk

MAX_WORDS = 20_000
LONGEST_WORD = 40
# While rows are surveyed, the rarest words are forgotten once there are more than this.
MAX_COUNTED = 500_000
# A word in more than this share of the rows does not tell topics apart.
COMMONPLACE = 0.7


@dataclass(frozen=True)
class WordCounts:
    """In how many rows each word occurs."""

    rows: int
    counts: Counter[str]

    @staticmethod
    def of(chunk: Chunk, columns: Sequence[str]) -> "WordCounts":
        counts, words = count_words(_texts(chunk, columns))
        rows = np.bincount(counts.indices, minlength=len(words)).tolist()
        return WordCounts(chunk.rows, Counter(dict(zip(words, rows, strict=True))))

    def __add__(self, other: "WordCounts") -> "WordCounts":
        counts = self.counts
        counts.update(other.counts)
        if len(counts) > MAX_COUNTED:
            least = sorted(counts.values())[-MAX_COUNTED // 2]
            counts = Counter({word: count for word, count in counts.items() if count > least})
        return WordCounts(self.rows + other.rows, counts)


@dataclass(frozen=True)
class Vocabulary:
    """A word's term is (1 + log count)·idf, and a row's terms are scaled to length 1.

    `means` has each term's mean over the training rows. One more column of the design, after the
    words, marks a text with none of them, which counts as the average one.
    """

    columns: Sequence[str]
    words: Sequence[str]
    idf: Sequence[float]
    means: Sequence[float] = ()

    @staticmethod
    def learn(columns: Sequence[str], seen: WordCounts, topical: bool) -> "Vocabulary":
        """A word seen once teaches nothing. With a target, even "not" may matter."""
        counts = {w: n for w, n in seen.counts.items() if n > 1 and len(w) <= LONGEST_WORD}
        if topical:
            most = COMMONPLACE * seen.rows
            counts = {w: n for w, n in counts.items() if n <= most and tells_of_a_topic(w)}
        words = sorted(sorted(sorted(counts), key=counts.__getitem__, reverse=True)[:MAX_WORDS])
        idf = [math.log((1 + seen.rows) / (1 + counts[word])) + 1 for word in words]
        return Vocabulary(list(columns), words, idf)

    @cached_property
    def label(self) -> str:
        return "+".join(self.columns)

    @cached_property
    def names(self) -> list[str]:
        return [f"{self.label}:{word}" for word in self.words]

    def encode(self, chunk: Chunk) -> csr_array:
        counts, words = count_words(_texts(chunk, self.columns))
        indexes = np.fromiter(map(self._index_of.get, words, repeat(-1)), np.intp, len(words))
        known = indexes >= 0
        terms = counts @ ones(indexes[known], np.append(0, known.cumsum()), len(self.words))
        values = (1 + np.log(terms.data)) * self._idf[terms.indices]
        rows = np.repeat(np.arange(chunk.rows), np.diff(terms.indptr))
        terms.data = values / np.sqrt(np.bincount(rows, values**2))[rows]
        wordless = np.diff(terms.indptr) == 0
        marks = ones([0] * np.count_nonzero(wordless), np.append(0, wordless.cumsum()), 1)
        return hstack([terms, marks], format="csr")

    @cached_property
    def _index_of(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    @cached_property
    def _idf(self) -> np.ndarray:
        return np.array(self.idf, dtype=np.float64)


def _texts(chunk: Chunk, columns: Sequence[str]) -> list[str]:
    """Each row's text, from all the columns together."""
    cells = []
    for name in columns:
        column = chunk.words(name)
        cells.append([column.values[code] if code >= 0 else "" for code in column.codes.tolist()])
    return list(map(" ".join, zip(*cells, strict=True)))
