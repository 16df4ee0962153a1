"""The slot that each spelling of a level falls in, for systems that cannot fold text as we do."""

import re
import unicodedata
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from service.export.formula import numbers_among
from service.expressions import Level
from service.table import ColumnSpec, RowReader, fold
from service.table.cells.names import bare_number
from service.table.cells.numerals import MISSING_WORDS

WHOLE = re.compile("-?[0-9]{1,15}")
DECOMPOSED = partial(unicodedata.normalize, "NFD")
FORMS = (str, str.lower, str.upper, str.title, str.capitalize, fold, DECOMPOSED)
# Every database lowers such text alike, and finds no spaces to squeeze.
PLAIN = re.compile("([!-~]+( [!-~]+)*)?")


class Matching(NamedTuple):
    """Slots by a cell as it is, and failing that by its lower case with single spaces."""

    exact: dict[str, int]
    loose: dict[str, int]


def slots_by_text(level: Level, column: ColumnSpec, padded: bool) -> dict[str, int]:
    cells = _likely(level, column)
    if padded:
        texts = [text for text, cell in cells.items() if text == cell]
        cells = {each: each for text in texts for each in (f" {text}", f"{text} ")} | cells
    return _known(level, _slots(level, column, cells))


def matching(level: Level, column: ColumnSpec) -> Matching:
    slots = _slots(level, column, _likely(level, column))
    # Where case or spacing tells two levels apart, only their own spellings match.
    shared: dict[str, int] = {}
    for text, slot in slots.items():
        if shared.setdefault(key := fold(text), slot) != slot:
            shared[key] = level.unknown
    found = Matching({}, {})
    for text, slot in _known(level, slots).items():
        is_loose = shared[fold(text)] == slot
        if is_loose:
            # Some databases lower only ASCII letters.
            found.loose[" ".join(text.split()).encode().lower().decode()] = slot
        if not (is_loose and PLAIN.fullmatch(text)):
            found.exact[text] = slot
    return found


def slots_by_number(level: Level, column: ColumnSpec) -> dict[float, int]:
    numbers = numbers_among([*level.known, *column.spelling.na])
    return _known(level, _slots(level, column, {number: number for number in numbers}))


def missing_slot(level: Level, column: ColumnSpec) -> int:
    return int(level.slots(RowReader([column]).read([{column.name: None}]))[0])


def _likely(level: Level, column: ColumnSpec) -> dict[str, object]:
    """Spellings, and the cell that the service would have been sent for each."""
    known = [*level.known, *column.spelling.na, ""]
    if column.spelling.is_typed:
        known += sorted(MISSING_WORDS)
    cells: dict[str, object] = {each: each for text in known for each in (f(text) for f in FORMS)}
    # How a number or a boolean may look once another system has made text of it.
    printed: dict[str, object] = {f"{text}.0": int(text) for text in known if WHOLE.fullmatch(text)}
    for number in filter(None, map(bare_number, level.known)):
        printed |= {number: number} | ({f"{number}.0": number} if "." not in number else {})
    printed |= {text: text for text in ("1", "0", "true", "false")}
    return printed | cells


def _slots[Key](level: Level, column: ColumnSpec, cells: Mapping[Key, object]) -> dict[Key, int]:
    """Asks the service's own reader, so the two cannot disagree."""
    rows = [{column.name: cell} for cell in [*cells.values(), None]]
    return dict(zip(cells, level.slots(RowReader([column]).read(rows)).tolist(), strict=False))


def _known[Key](level: Level, slots: Mapping[Key, int]) -> dict[Key, int]:
    return {key: slot for key, slot in slots.items() if slot != level.unknown}
