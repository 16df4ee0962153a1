"""Free text as sparse TF-IDF cells."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Annotated

import numpy as np
from msgspec import Meta, structs
from scipy.sparse import csr_array, hstack

from service.blocks import Floats
from service.features.terms.term import (
    Indexes,
    Oddity,
    Request,
    SparseTerm,
    Term,
    are_distinct,
    missing_cells,
)
from service.features.terms.words import count_words, ones, tells_of_a_topic
from service.fields import Name, Share
from service.table import Chunk, ColumnType
from service.table.limits import MAX_COLUMNS

MAX_WORDS = 20_000
LONGEST_WORD = 40
# While rows are surveyed, the rarest words are forgotten once there are more than this.
MAX_COUNTED = 500_000
# A word in more than this share of the rows does not tell topics apart.
COMMONPLACE = 0.7

Word = Annotated[str, Meta(min_length=1, max_length=LONGEST_WORD)]


@dataclass(frozen=True)
class WordCounts:
    """In how many rows each word occurs."""

    rows: int
    counts: Counter[str]

    @staticmethod
    def of(chunk: Chunk, columns: Sequence[str]) -> WordCounts:
        counts, words = count_words(_texts(chunk, columns))
        rows = np.bincount(counts.indices, minlength=len(words)).tolist()
        return WordCounts(chunk.rows, Counter(dict(zip(words, rows, strict=True))))

    def __add__(self, other: WordCounts) -> WordCounts:
        counts = self.counts
        counts.update(other.counts)
        if len(counts) > MAX_COUNTED:
            least = sorted(counts.values())[-MAX_COUNTED // 2]
            counts = Counter({word: count for word, count in counts.items() if count > least})
        return WordCounts(self.rows + other.rows, counts)


class Text(SparseTerm, frozen=True, tag="text"):
    """A word's cell is (1 + log count)·idf, and a row's cells are scaled to length 1.

    `means` has each word's mean cell over the training rows. One more position, after the words,
    marks a text with none of them. That counts as the average text, but among `topical` words,
    which are for distances, as the origin.
    """

    columns: Annotated[list[Name], Meta(min_length=1, max_length=MAX_COLUMNS)]
    words: Annotated[list[Word], Meta(max_length=MAX_WORDS)]
    idf: Annotated[list[Annotated[float, Meta(ge=1, le=100)]], Meta(max_length=MAX_WORDS)]
    means: Annotated[list[Share], Meta(max_length=MAX_WORDS)]
    topical: bool = False

    types = ("text",)
    needs_means = True
    inexpressible = "cut text into words"

    @classmethod
    def survey(cls, request: Request, chunk: Chunk, weights: Floats | None) -> Sequence[WordCounts]:
        return tuple(WordCounts.of(chunk, columns) for columns in _groups(request))

    @classmethod
    def learn(
        cls, request: Request, seen: Sequence[WordCounts], rows: float, earlier: Sequence[Term]
    ) -> list[Text]:
        groups = zip(_groups(request), seen, strict=True)
        return [cls._of_counts(*group, request) for group in groups]

    @classmethod
    def _of_counts(cls, columns: list[str], seen: WordCounts, request: Request) -> Text:
        """A word seen once teaches nothing. With a target, even "not" may matter."""
        counts = {w: n for w, n in seen.counts.items() if n > 1 and len(w) <= LONGEST_WORD}
        if topical := request.for_distances:
            most = COMMONPLACE * seen.rows
            counts = {w: n for w, n in counts.items() if n <= most and tells_of_a_topic(w)}
        commonest = sorted(sorted(counts), key=counts.__getitem__, reverse=True)
        words = sorted(commonest[: request.max_words or MAX_WORDS])
        idf = [math.log((1 + seen.rows) / (1 + counts[word])) + 1 for word in words]
        return cls(columns, words, idf, [0.0] * len(words), topical)

    @classmethod
    def surveyed_cells(cls, seen: Sequence[WordCounts]) -> int:
        return sum(each.counts.total() for each in seen)

    @property
    def label(self) -> str:
        return "+".join(self.columns)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.columns)

    @property
    def width(self) -> int:
        return len(self.words) + 1

    @property
    def entries(self) -> Indexes:
        return np.arange(len(self.words))

    @property
    def unknown_shares(self) -> Sequence[float]:
        return () if self.topical else self.means

    @property
    def is_constant(self) -> bool:
        return not self.words

    def names(self) -> list[str]:
        label = self.label
        return [f"{label}:{word}" for word in self.words]

    def average(self) -> Floats:
        return np.array([*self.means, 0.0])

    def with_means(self, means: Floats) -> Text:
        return structs.replace(self, means=means[:-1].tolist())

    def metric(self, standardize: bool) -> Floats:
        return np.append(np.ones(len(self.words)), 0)

    def strings(self) -> Iterator[str]:
        return iter(self.words)

    def faults(self, types: Mapping[str, ColumnType]) -> Iterator[str]:
        yield from super().faults(types)
        if not are_distinct(self.words) or not are_distinct(self.columns):
            yield "have words and columns that all differ"
        if not len(self.words) == len(self.idf) == len(self.means):
            yield "have an idf and a mean for each word"

    def matrix(self, chunk: Chunk, oddities: list[Oddity] | None) -> csr_array:
        if oddities is not None:
            oddities += (missing_cells(c, np.flatnonzero(chunk.missing(c))) for c in self.columns)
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


def _groups(request: Request) -> list[list[str]]:
    """The columns of each term."""
    names = request.named("text")
    alone = [[name] for name in names]
    if len(names) < 2:
        return alone
    # A word mostly means the same in a title as in a body, but not in pros as in cons.
    return [names] if request.for_distances else [names, *alone]


def _texts(chunk: Chunk, columns: Sequence[str]) -> list[str]:
    """Each row's text, from all the columns together."""
    cells = []
    for name in columns:
        column = chunk.words(name)
        cells.append([column.values[code] if code >= 0 else "" for code in column.codes.tolist()])
    return list(map(" ".join, zip(*cells, strict=True)))
