"""Lines under a table that are about it, such as its source."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.notices import Notice
from service.table.cells.names import fold
from service.table.cells.numerals import MISSING_WORDS
from service.table.cells.values import spell_value
from service.table.formats.batches import blank, where
from service.table.formats.format import TableFile
from service.table.formats.grid.header import are_values, is_value
from service.table.formats.grid.totals import BARE_TOTAL, labelled
from service.table.formats.source import Batch, TableSource

_MAX_NOTES, _TAIL_ROWS = 20, 200
NOTE_OPENING = re.compile(r"[#*†©]+ ?[^\W\d]|//|```|\(\w+ |[^\W\d][\w ]{0,30}:")
_SOURCE = re.compile(r"(data )?(sources?|quelle|fuente|fonte|bron) ?:", re.I)


def without_notes[B: Batch](batch: B, shapes: NDArray[Any], source: TableSource) -> B:
    """Notes are last rows of a shape other than 0. The first has a sign that none above has."""
    cells = [*map(spell_value, next(iter(batch.columns.values())).tail(_TAIL_ROWS))]
    rows, shapes = batch.row_numbers[-len(cells) :], shapes[-len(cells) :]
    words = np.array([len(cell.split()) for cell in cells])
    opens = [bool(NOTE_OPENING.match(cell)) for cell in cells]
    signs = np.array([opens, np.diff(rows, prepend=rows[0]) > 1])
    for at in range(max(len(cells) - _MAX_NOTES, 1), len(cells)):
        if not shapes[at:].all() or is_value(cells[at]) or cells[at].lower() in MISSING_WORDS:
            continue
        is_wordy = words[at] > 2 * words[:at].max() and shapes[at] not in shapes[:at]
        has_sign = any(signs[:, at] & ~signs[:, :at].any(axis=1))
        if is_wordy or has_sign or labelled(batch, BARE_TOTAL)[at - len(cells) - 1]:
            detail = f"Notes under the table, from {source.unit} {rows[at]} on, were left out."
            source.warn(Notice("skipped_lines", detail))
            return where(batch, batch.row_numbers < rows[at])
    return batch


def without_padded_notes(batch: Batch, file: TableFile, source: TableSource) -> Batch:
    """In a row as wide as the table, a note stands alone, unless commas split a source."""
    name, (first, *rest) = next(iter(batch.columns)), batch.columns.values()
    has_words = not are_values([*map(spell_value, first.head(5))])
    if file.options.all_rows or (has_words and (fold(name) in file.expected or not rest)):
        return batch
    is_odd = blank(rest) | np.zeros(len(first), bool)
    if not (file.expected and has_words):
        is_odd[-_MAX_NOTES:] |= [bool(_SOURCE.match(str(cell))) for cell in first.tail(_MAX_NOTES)]
    return without_notes(batch, is_odd, source) if is_odd[-1] else batch
