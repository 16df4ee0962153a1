"""Cuts text in any script into words."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from service import lazy

# Thai, Lao, Myanmar, Khmer, kana and Chinese characters are written without spaces.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")
# They only choose how the character before them is drawn.
_VARIATION_SELECTORS = range(0xFE00, 0xFE10)

# Words that say nothing of a topic: English, then the commonest of five other languages.
STOP_WORDS = frozenset(
    """
    about above after again against all almost also am among an and another any are as at back be
    because been before being between both but by can could did do does down during each even ever
    few first for from further get had has have he her here him his how however if in into is it its
    just last less ll made many may me might more most much must my never next no nor not now of off
    on once one only or other our out over own per re said same say says she should since so some
    still such than that the their them then there these they this those three through to too two
    under until up upon us ve very via was we were what when where which while who whom whose why
    will with within without would yet you your
    au aux avec ce dans de des du elle en est et il la le les mais ne nous par pas pour que qui se
    son sont sur un une auch auf aus bei das dem den der die ein eine einen es für im ist mit nach
    nicht sich sie sind und von wird zu al como con del el las lo los más para pero por su una che
    da della di gli le nel non sono ao com do dos em na não os um uma
    """.split()  # noqa: SIM905
)


class _Letters(dict[int, str]):
    """For `str.translate`: keeps letters, their marks and digits, and makes each emoji a word."""

    def __missing__(self, code: int) -> str:
        kind = unicodedata.category(character := chr(code))
        is_letter = kind[0] in "LMN" and code not in _VARIATION_SELECTORS
        self[code] = character if is_letter else f" {character} " if kind == "So" else " "
        return self[code]


_LETTERS = _Letters()


# Does `words_in`'s work on ASCII bytes, and leaves all other characters whole.
_ASCII_LETTERS = bytes(ord(_LETTERS[code].lower()) for code in range(128)) + bytes(range(128, 256))


def count_words(texts: Sequence[str]) -> tuple[csr_array, list[str]]:
    """How often each text holds each word, as a matrix of texts by words; and the words.

    Arrow cuts the texts at ASCII separators, so that Python sees each distinct piece only once.
    """
    with lazy.importing:
        import pyarrow as pa
        import pyarrow.compute as pc

    blanked = pa.array([text.encode().translate(_ASCII_LETTERS) for text in texts], pa.binary())
    cut = pc.ascii_split_whitespace(blanked.view(pa.string()))
    coded = cut.values.dictionary_encode()
    pieces = [[p] if p.isascii() and p else words_in(p) for p in coded.dictionary.to_pylist()]
    words: dict[str, int] = {}
    indexes = [words.setdefault(word, len(words)) for word in chain.from_iterable(pieces)]
    held = ones(coded.indices.to_numpy(), cut.offsets.to_numpy(), len(pieces))
    return held @ ones(indexes, np.cumsum([0, *map(len, pieces)]), len(words)), list(words)


def ones(indexes: Sequence[int] | np.ndarray, starts: np.ndarray, width: int) -> csr_array:
    """Row i has a one in each of the columns `indexes[starts[i]:starts[i + 1]]`."""
    indexes, starts = np.asarray(indexes, np.int32), starts.astype(np.int32)
    return csr_array((np.ones(len(indexes)), indexes, starts), (len(starts) - 1, width))


def words_in(text: str) -> list[str]:
    """In a script without spaces, each pair of neighbouring characters stands in for a word."""
    text = UNSPACED.sub(_pairs, unicodedata.normalize("NFKC", text))
    return text.casefold().translate(_LETTERS).split()


def tells_of_a_topic(word: str) -> bool:
    return word not in STOP_WORDS and not word.isdigit() and not (word.isascii() and len(word) == 1)


def _pairs(found: re.Match[str]) -> str:
    run = found[0]
    return " " + " ".join(run[at : at + 2] for at in range(max(len(run) - 1, 1))) + " "
