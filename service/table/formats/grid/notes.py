"""Lines under a table that are about it, such as its source."""

import re

import numpy as np

from service.blocks import Mask
from service.notices import Notice
from service.table.cells.names import fold
from service.table.cells.numerals import MISSING_WORDS
from service.table.cells.values import spell_value
from service.table.formats.batches import B, blank, where
from service.table.formats.format import TableFile
from service.table.formats.grid.header import are_values, is_value
from service.table.formats.grid.totals import labelled, numbers
from service.table.formats.source import Batch, TableSource

_MAX_NOTES, _TAIL_ROWS = 20, 200
_OPENING = re.compile(r"[#*†©]+ ?[^\W\d]|//|\(\w+ |[^\W\d][\w ]{0,30}:")


def without_notes(batch: B, is_odd: Mask, source: TableSource) -> B:
    """Notes are last rows of an odd shape, the first with a sign that no row above it shows."""
    cells = [*map(spell_value, next(iter(batch.columns.values())).tail(_TAIL_ROWS))]
    rows, is_odd = batch.row_numbers[-len(cells) :], is_odd[-len(cells) :]
    words = np.array([len(cell.split()) for cell in cells])
    signs = np.array(
        [[bool(_OPENING.match(cell)) for cell in cells], np.diff(rows, prepend=rows[0]) > 1]
    )
    for at in range(max(len(cells) - _MAX_NOTES, 1), len(cells)):
        if not is_odd[at:].all() or is_value(cells[at]) or cells[at].lower() in MISSING_WORDS:
            continue
        is_wordy = words[at] > 2 * words[:at].max() and not is_odd[:at].any()
        if (
            is_wordy
            or any(signs[:, at] & ~signs[:, :at].any(axis=1))
            or labelled(batch)[at - len(cells) - 1]
        ):
            detail = (
                f"What stands from {source.unit} {rows[at]} on was taken for notes, and left out."
            )
            source.warn(Notice("skipped_lines", detail))
            return where(batch, batch.row_numbers < rows[at])
    return batch


def without_padded_notes(batch: Batch, file: TableFile, source: TableSource) -> Batch:
    """In a row as wide as the table, a note stands alone or spills words over the numbers."""
    (name, first), *rest = ((name, cells.tail(_TAIL_ROWS)) for name, cells in batch.columns.items())
    is_feature = fold(name) in file.expected and not are_values([*map(spell_value, first.head(5))])
    if file.options.all_rows or is_feature:
        return batch
    is_odd = blank(cells for _, cells in rest)
    if not file.expected:
        second = numbers(rest[0][1])
        is_odd = is_odd | np.isinf(second) & (np.isfinite(second).mean() > 0.5)
    return without_notes(batch, is_odd, source) if is_odd[-1] else batch
