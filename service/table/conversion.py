"""From a source to typed chunks.

The first batch suggests each column's type. All batches are converted accordingly while their
evidence is gathered, and only if the whole file says otherwise is it read a second time.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from service import abandonment
from service.errors import InvalidInputError
from service.table.cells.column import Cells
from service.table.cells.numerals import MARKS
from service.table.cells.values import bad_cell
from service.table.chunk import Chunk, Numbers, Words
from service.table.formats.source import Batch, TableSource
from service.table.limits import check_width
from service.table.options import ColumnSpec
from service.table.prefetch import prefetched
from service.table.profile.evidence import Evidence, Example, survey
from service.table.profile.types import Verdict

# Each thread holds a batch, so this bounds memory.
_THREADS = 2

Specs = Sequence[ColumnSpec]


class Sink(Protocol):
    def restart(self) -> None: ...

    def add(self, chunk: Chunk) -> None: ...


@dataclass(frozen=True)
class Conversion:
    source: TableSource
    # Reads the cells of a batch's columns, under the names that they will be stored by.
    select: Callable[[Batch], Mapping[str, Cells]]
    decide: Callable[[Mapping[str, Evidence]], Sequence[Verdict]]


@dataclass
class _Part:
    """What came of one batch."""

    evidence: dict[str, Evidence]
    specs: Specs
    chunk: Chunk
    strays: dict[str, Example]


def convert(conversion: Conversion, sinks: Sequence[Sink]) -> Sequence[Verdict]:
    """Gives every chunk to the sinks, and returns how the columns were read."""
    specs, verdicts, strays = _attempt(conversion, sinks, None)
    if (settled := [verdict.wanted for verdict in verdicts]) != specs:
        specs, verdicts, strays = _attempt(conversion, sinks, settled)
    for verdict in verdicts:
        if stray := strays.get(verdict.wanted.name):
            raise _refusal(verdict.wanted, stray, conversion.source)
        if verdict.refusal:
            raise verdict.refusal
    return verdicts


def _attempt(
    conversion: Conversion, sinks: Sequence[Sink], specs: Specs | None
) -> tuple[Specs, Sequence[Verdict], Mapping[str, Example]]:
    conversion.source.fractions.clear()
    for sink in sinks:
        sink.restart()
    evidence: dict[str, Evidence] = {}
    strays: dict[str, Example] = {}
    with (
        prefetched(conversion.source.batches()) as batches,
        ThreadPoolExecutor(_THREADS) as converters,
    ):
        for part in _parts(conversion, batches, specs, converters):
            abandonment.check()
            specs, strays = part.specs, part.strays | strays
            for name, found in part.evidence.items():
                evidence.setdefault(name, Evidence()).add(found)
            check_width(len(evidence))
            for sink in sinks:
                sink.add(part.chunk)
    if specs is None or not evidence:
        raise InvalidInputError("no_rows", "The table has no rows, or no columns.")
    return specs, conversion.decide(evidence), strays


def _parts(
    conversion: Conversion, batches: Iterator[Batch], specs: Specs | None, converters: Executor
) -> Iterator[_Part]:
    """In order. One thread reads batches and others convert them, while the caller takes parts."""
    pending: deque[Future[_Part]] = deque()
    for batch in (batch for batch in batches if len(batch.places)):
        if specs is None:
            first = _convert_batch(conversion, batch, None)
            specs = first.specs
            conversion.source.fractions.update(_fractions(first))
            yield first
        else:
            pending.append(converters.submit(_convert_batch, conversion, batch, specs))
        if len(pending) >= _THREADS:
            yield pending.popleft().result()
    yield from (future.result() for future in pending)


def _fractions(part: _Part) -> Iterator[str]:
    """Columns of numbers whose decimal point is beyond doubt."""
    for wanted in part.specs:
        is_number = wanted.type == "number" and wanted.spelling.decimal == "."
        if is_number and part.evidence[wanted.name].best(MARKS) == ["."]:
            yield wanted.name


def _convert_batch(conversion: Conversion, batch: Batch, specs: Specs | None) -> _Part:
    cells, rows = conversion.select(batch), len(batch.places)
    evidence = {name: survey(column, batch.places) for name, column in cells.items()}
    if specs is None:
        specs = [verdict.wanted for verdict in conversion.decide(evidence)]
    columns: dict[str, Numbers | Words] = {}
    strays = {}
    for wanted in specs:
        # A key of JSON objects may be absent from a whole batch.
        column = cells.get(wanted.name) or Cells(pl.Series(np.full(rows, np.nan)), ())
        columns[wanted.name] = read = _read(column, wanted)
        if not isinstance(read, Words) and (unread := np.isinf(read)).any():
            row = int(unread.argmax())
            strays[wanted.name] = Example(int(batch.places[row]), column.text(row))
    return _Part(evidence, specs, Chunk(rows, columns), strays)


def _read(cells: Cells, wanted: ColumnSpec) -> Numbers | Words:
    if wanted.type == "number":
        return cells.measures(wanted.spelling.decimal or ".")
    if wanted.type == "date":
        return cells.measures(wanted.spelling.dates or "dmy")
    return cells.words(wanted.spelling)


def _refusal(wanted: ColumnSpec, stray: Example, source: TableSource) -> InvalidInputError:
    remedy = (
        f"Correct it; or, if it means missing, add ?na={stray.text[:80]}; or, to upload the "
        f"column as words, add ?types={wanted.name}:category."
    )
    return bad_cell(wanted, f"{source.unit} {stray.place}", stray.text, remedy)
