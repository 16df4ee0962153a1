"""From a source to typed chunks.

The first batch suggests each column's type. All batches are converted accordingly while their
evidence is gathered, and only if the whole file says otherwise is it read a second time.
"""

from collections import deque
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from service import abandonment
from service.errors import InvalidInputError
from service.remedies import query, retype
from service.table.cells.column import Cells
from service.table.cells.notation import notation_of
from service.table.cells.numerals import MARKS
from service.table.cells.values import bad_cell
from service.table.chunk import Chunk, Numbers, Words
from service.table.formats.source import Batch, TableSource
from service.table.limits import check_width
from service.table.options import ColumnSpec
from service.table.prefetch import prefetched
from service.table.profile.evidence import Evidence, Example, gather_evidence
from service.table.profile.hints import gather_hints
from service.table.profile.twins import may_be_versions, note_spellings
from service.table.profile.types import ColumnDecision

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
    decide: Callable[[Mapping[str, Evidence]], Sequence[ColumnDecision]]


@dataclass
class _ConvertedBatch:
    """What came of one batch."""

    evidence: dict[str, Evidence]
    specs: Specs
    chunk: Chunk
    bad_cells: dict[str, Example]
    # If the specs came from this batch's evidence.
    decisions: Sequence[ColumnDecision]


def convert(conversion: Conversion, sinks: Sequence[Sink]) -> Sequence[ColumnDecision]:
    """Gives every chunk to the sinks, and returns how the columns were read."""
    specs, decisions, bad_cells = _attempt(conversion, sinks, None)
    if (settled := [decision.spec for decision in decisions]) != specs:
        specs, decisions, bad_cells = _attempt(conversion, sinks, settled)
    for decision in decisions:
        if cell := bad_cells.get(decision.spec.name):
            raise _refusal(decision.spec, cell, conversion.source)
        if decision.refusal:
            raise decision.refusal
    return decisions


def _attempt(
    conversion: Conversion, sinks: Sequence[Sink], specs: Specs | None
) -> tuple[Specs, Sequence[ColumnDecision], Mapping[str, Example]]:
    conversion.source.float_columns.clear()
    for sink in sinks:
        sink.restart()
    evidence: dict[str, Evidence] = {}
    bad_cells: dict[str, Example] = {}
    decisions: Sequence[ColumnDecision] = ()
    with (
        prefetched(conversion.source.batches()) as batches,
        ThreadPoolExecutor(_THREADS) as converters,
    ):
        for part in _parts(conversion, batches, specs, converters):
            abandonment.check()
            specs, bad_cells = part.specs, part.bad_cells | bad_cells
            decisions = part.decisions  # They stand only if the first batch is also the last.
            for name, found in part.evidence.items():
                if evidence.setdefault(name, found) is not found:
                    evidence[name].add(found)
            check_width(len(evidence))
            for sink in sinks:
                sink.add(part.chunk)
    if specs is None or not evidence:
        raise InvalidInputError("no_rows", "The table has no rows, or no columns.")
    return specs, decisions or conversion.decide(evidence), bad_cells


def _parts(
    conversion: Conversion, batches: Iterator[Batch], specs: Specs | None, converters: Executor
) -> Iterator[_ConvertedBatch]:
    """In order. One thread reads batches and others convert them, while the caller takes parts."""
    pending: deque[Future[_ConvertedBatch]] = deque()
    # Only these columns stay strings and are searched for a 3.10 after the first batch.
    versions: set[str] | None = None
    for batch in (batch for batch in batches if len(batch.row_numbers)):
        if versions is None:
            first = _convert_batch(conversion, batch, specs, None)
            versions = {name for name, found in first.evidence.items() if may_be_versions(found)}
            if specs is None:
                conversion.source.float_columns.update(set(_float_columns(first)) - versions)
            specs = first.specs
            yield first
        else:
            pending.append(converters.submit(_convert_batch, conversion, batch, specs, versions))
        if len(pending) >= _THREADS:
            yield pending.popleft().result()
    yield from (future.result() for future in pending)


def _float_columns(part: _ConvertedBatch) -> Iterator[str]:
    """Columns of numbers whose decimal point is beyond doubt."""
    for spec in part.specs:
        is_number = spec.type == "number" and spec.spelling.decimal == "."
        is_number = is_number and not notation_of(spec.spelling)
        if is_number and part.evidence[spec.name].best(MARKS) == ["."]:
            yield spec.name


def _convert_batch(
    conversion: Conversion, batch: Batch, specs: Specs | None, versions: Container[str] | None
) -> _ConvertedBatch:
    cells, rows = conversion.select(batch), len(batch.row_numbers)
    evidence = {name: gather_evidence(column, batch.row_numbers) for name, column in cells.items()}
    for name, column in cells.items():
        evidence[name].add(gather_hints(name, column, conversion.source.strings.get(name, False)))
        if versions is None or name in versions:
            note_spellings(evidence[name], column)
    decisions = conversion.decide(evidence) if specs is None else ()
    specs = specs or [decision.spec for decision in decisions]
    columns: dict[str, Numbers | Words] = {}
    bad_cells = {}
    for spec in specs:
        # A key of JSON objects may be absent from a whole batch.
        column = cells.get(spec.name) or Cells(pl.Series(np.full(rows, np.nan)), ())
        columns[spec.name] = read = _read(column.without_notation(spec.spelling), spec)
        if not isinstance(read, Words) and (unread := np.isinf(read)).any():
            row = int(unread.argmax())
            bad_cells[spec.name] = Example(int(batch.row_numbers[row]), column.text(row))
    return _ConvertedBatch(evidence, specs, Chunk(rows, columns), bad_cells, decisions)


def _read(cells: Cells, spec: ColumnSpec) -> Numbers | Words:
    if spec.type == "number":
        return cells.measures(spec.spelling.decimal or ".")
    if spec.type == "date":
        return cells.measures(spec.spelling.dates or "dmy")
    return cells.words(spec.spelling)


def _refusal(spec: ColumnSpec, cell: Example, source: TableSource) -> InvalidInputError:
    missing, words = query("na", cell.text[:80]), retype(spec.name, "category")
    remedy = (
        f"Correct it; or, if it means missing, {missing}; or, to upload the "
        f"column as words, {words}."
    )
    return bad_cell(spec, f"{source.unit} {cell.place}", cell.text, remedy, missing, words)
