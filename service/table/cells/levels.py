"""What a column's words are: spellings of one level, near twins, identifiers or free text."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from service.notices import Notice, quoted
from service.table.cells.names import fold, name_words
from service.table.cells.numerals import MISSING_WORDS

_THINGS = "row|record|serial|user|customer|client|order|invoice|case|account|item|product|patient"
_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid)( .*)?|index|idx|key|no|nr|#|s ?no|row|row ?names?|unnamed [0-9]+"
    rf"|index level [0-9]+|({_THINGS}) ?(id|no|nr|num|number|index|key)"
)
_FRAME_INDEX = re.compile(r"unnamed_1|Unnamed: 0(\.[0-9]+)?|__index_level_0__")
_WORD = re.compile(r"\b[^\W\d_]{2,}")
_SENTENCE_START = re.compile("[A-Z][a-z]+ [a-z]")
# Thai, kana and Chinese characters: these scripts put no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")
_MARKS = re.compile(r"[\s.,;:!'’\"_\u0300-\u036f-]")
_MEASUREMENT = re.compile(r"-?[0-9][0-9.,]* ?[^\s0-9]{1,6}[23]?")


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name_words(name)))


def is_frame_index(name: str) -> bool:
    """Whether pandas gives this name to row numbers, which repeat once frames are joined."""
    return bool(_FRAME_INDEX.fullmatch(name))


def are_prose(values: Sequence[str]) -> bool:
    """Whether these are phrases. Names have few words, and those start with capitals."""
    words = [word for value in values for word in _WORD.findall(value[:1000])]
    unspaced = sum(len(_UNSPACED.findall(value[:1000])) for value in values) / 2
    sentences = sum(bool(_SENTENCE_START.match(value)) for value in values)
    lower = sentences + sum(not word[0].isupper() for word in words)
    return len(words) + unspaced >= 5 * len(values) or lower >= 3 * len(values)


def find_merges(counts: Mapping[str, int]) -> dict[str, str]:
    """From each spelling that differs only in case or spacing to its level's commonest one."""
    merges: dict[str, str] = {}
    for spellings in _groups(counts, fold):
        usual, *others = sorted(spellings, key=lambda spelling: -counts[spelling])
        if not _case_tells_apart(spellings, counts, counts[usual]):
            merges |= dict.fromkeys(others, usual)
    return merges


def level_notices(
    name: str, counts: Mapping[str, int], merges: Mapping[str, str]
) -> Iterator[Notice]:
    """What a user should know about a category, given its levels after the merges."""
    if merges:
        detail = f"In column {name!r}, {quoted(merges)} became {quoted(merges.values())}."
        yield Notice("merged_levels", detail, [name])
    if twins := [level for group in _groups(counts, _bare) for level in group]:
        detail = (
            f"In column {name!r}, these levels look alike but were kept apart: {quoted(twins)}."
        )
        yield Notice("similar_levels", detail, [name])


def missing_words(levels: Iterable[str]) -> list[str]:
    # Among words, "none" nearly always is an answer.
    return [level for level in levels if level.lower() in MISSING_WORDS and level.lower() != "none"]


def are_measurements(values: Sequence[str]) -> bool:
    """Whether these are many numbers with a unit beside them, such as 12 kg."""
    units = {re.sub("[-0-9., ]", "", value) for value in values}
    return len(values) >= 10 and len(units) <= 2 and all(map(_MEASUREMENT.fullmatch, values))


def _case_tells_apart(spellings: Sequence[str], counts: Mapping[str, int], most: int) -> bool:
    """Lyon and LYON are one word however common both are; AA, Aa and aa are codes if two are."""
    common = [s for s in spellings if counts[s] >= most / 20 and (counts[s] > 1 or most <= 2)]
    is_word = len(spellings[0]) > 2 or spellings[0].lower() in ("no", "ok")
    ordinary = all(s in (s.lower(), s.upper(), s.title(), s.capitalize()) for s in common)
    return len(common) > 1 and not (is_word and ordinary)


def _bare(level: str) -> str:
    """Without accents and punctuation, unless it is a code or a figure, in which they may count."""
    bare = _MARKS.sub("", unicodedata.normalize("NFD", fold(level)))
    return bare if len(bare) > 2 and not bare.isdigit() else level


def _groups(levels: Collection[str], key: Callable[[str], str]) -> list[list[str]]:
    """Those that share a key with another."""
    sizes, groups = Counter(keys := [*map(key, levels)]), defaultdict(list)
    for level, own in zip(levels, keys, strict=True):
        if sizes[own] > 1:
            groups[own].append(level)
    return [*groups.values()]
