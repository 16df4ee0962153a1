"""Rows with too many or too few cells: notes, empty last cells left off, or faults."""

from collections import Counter
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from service.errors import InvalidInputError
from service.notices import Notice
from service.remedies import Remedy
from service.table.formats.batches import numbers, with_last
from service.table.formats.grid.notes import without_notes
from service.table.formats.source import Batch, Batches, TableSource

# Fewer short rows than this are slips, and no habit of the program that wrote them.
_MIN_SHORT_ROWS, _MIN_SHORT_SHARE = 3, 0.05


@dataclass(frozen=True)
class RaggedBatch(Batch):
    # The number of cells on each line that was padded or cut to fit the table.
    widths: Mapping[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class RaggedRules:
    separator: str
    width: int
    keeps_notes: bool
    is_last_line_whole: bool

    def apply(self, batches: Generator[RaggedBatch], source: TableSource) -> Batches:
        counts, rows = Counter[int](), 0
        first: tuple[int, int] | None = None
        for batch, is_last in with_last(batches):
            if is_last and batch.row_numbers[-1] in batch.widths and not self.keeps_notes:
                noted = without_notes(batch, _widths(batch), source)
                is_cut, batch = noted is batch and not self.is_last_line_whole, noted
            else:
                is_cut = is_last and not self.is_last_line_whole
            rows, last = rows + len(batch.row_numbers), int(batch.row_numbers[-1])
            if ragged := {line: cells for line, cells in batch.widths.items() if line <= last}:
                first = first or next(iter(ragged.items()))
                counts.update(ragged.values())
                # Between spaces, nothing shows which cell is the missing one.
                if max(counts) > self.width or self.separator == " " or _are_shifted(batch):
                    long = ((line, cells) for line, cells in ragged.items() if cells > self.width)
                    raise self._refusal(*(next(long, first) if _are_many(counts, rows) else first))
                if is_last and last in ragged and (is_cut or counts[ragged[last]] == 1):
                    raise self._refusal(last, ragged[last], "Was the file cut short? ")
            yield batch
        if first and not _are_many(counts, rows):
            raise self._refusal(*first)
        if first:
            detail = f"{counts.total():,} rows, from line {first[0]} on, have too few cells."
            source.warn(Notice("short_rows", f"{detail} Their last ones were taken to be empty."))

    def _refusal(self, line: int, cells: int, doubt: str = "") -> InvalidInputError:
        return ragged_row(line, cells, self.width, self.separator, doubt)


def ragged_row(
    line: int, cells: int, width: int, separator: str, doubt: str = ""
) -> InvalidInputError:
    other = Remedy("give its ?separator=", "separator", [s for s in ",;\t|" if s != separator])
    skip = Remedy("the lines above it as ?skip=", "skip")
    detail = (
        f"Line {line} has {cells} cells, but the table has {width} columns. {doubt}"
        f"Add or remove cells there, and quote any that holds {separator!r}. If the "
        f"table was misjudged, {other}, or {skip}."
    )
    return InvalidInputError("ragged_row", detail, [other, skip])


def _are_many(counts: Counter[int], rows: int) -> bool:
    return counts.total() >= max(_MIN_SHORT_ROWS, _MIN_SHORT_SHARE * rows)


def _widths(batch: RaggedBatch) -> NDArray[np.intp]:
    """Each row's number of cells, or 0 if it fits."""
    return np.array([batch.widths.get(line, 0) for line in batch.row_numbers.tolist()], np.intp)


def _are_shifted(batch: RaggedBatch) -> bool:
    """Whether short rows have words where the others have numbers, or the reverse."""
    short = _widths(batch) > 0
    for read in map(numbers, batch.columns.values()):
        own, others = (np.isfinite(part[~np.isnan(part)]) for part in (read[short], read[~short]))
        if len(own) and len(others) and abs(own.mean() - others.mean()) > 0.4:
            return True
    return False
