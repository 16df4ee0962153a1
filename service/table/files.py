"""The two uses of a file: to be stored as a dataset, and to be predicted for."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from service.errors import InvalidInputError
from service.notices import Notice, quoted
from service.remedies import query
from service.table.cells.column import Cells
from service.table.cells.dates import show_date
from service.table.cells.levels import is_id_name
from service.table.cells.names import fold, match, tidy
from service.table.chunk import Chunk, ColumnType, Numbers, Words
from service.table.conversion import Conversion, convert
from service.table.description import ColumnProfile, Description
from service.table.formats import open_source
from service.table.formats.format import TableFile
from service.table.formats.source import Batch, TableSource
from service.table.limits import MAX_NAME_CHARACTERS, too_long
from service.table.options import ColumnSpec, ReadOptions
from service.table.profile.evidence import Evidence
from service.table.profile.profiler import Findings, Profiler
from service.table.profile.types import ColumnDecision, TypeInference
from service.table.stored.table import StoredTable, TableWriter

_PREVIEW_ROWS, _PREVIEW_CHARACTERS = 5, 200
_MAX_NOTICES = 100


def ingest(
    upload: Path,
    destination: Path,
    options: ReadOptions,
    max_bytes: int,
    usual: Sequence[ColumnSpec] = (),
) -> Description:
    options = replace(options, na=[tidy(word) for word in options.na or ()])
    with TemporaryDirectory(dir=upload.parent) as scratch, _created(destination) as writer:
        source = open_source(TableFile(upload, Path(scratch), options, max_bytes))
        profiler = Profiler()
        decisions = convert(_dataset_conversion(source, options, usual), [writer, profiler])
        names = [decision.spec.name for decision in decisions]
        given = {*_given_types(options, names), *_usual_by_name(usual, names)}
        findings = [profiler.finish(d.spec, d.spec.name in given) for d in decisions]
        findings = [
            f for f in findings if f.profile.distinct or f.profile.name not in source.unnamed
        ]
        columns = [_as_given(found.profile, source) for found in findings]
        writer.finish(
            {c.name: c.type for c in columns}, {f.profile.name: f.merges for f in findings}
        )
    warnings = [*source.notices, *_column_notices(decisions, findings)][:_MAX_NOTICES]
    preview = _preview(StoredTable(destination), columns)
    return Description(profiler.rows, columns, source.reading, preview, warnings)


@contextmanager
def read_file(
    upload: Path,
    wanted: Sequence[ColumnSpec],
    options: ReadOptions,
    max_bytes: int,
    code_page: str | None = None,
    features: Sequence[ColumnSpec] = (),
) -> Iterator[tuple[Iterator[Chunk], Sequence[Notice]]]:
    if options.types:
        detail = "The option 'types' does not apply to a prediction: the model fixes the types."
        raise InvalidInputError("bad_option", detail)
    with TemporaryDirectory(dir=upload.parent) as scratch:
        needed = {fold(column.name): column for column in features or wanted}
        expected = frozenset([*needed, *(fold(column.name) for column in wanted)])
        typed = _with_types(options, wanted)
        source = open_source(
            TableFile(upload, Path(scratch), typed, max_bytes, expected, needed, code_page)
        )
        table = StoredTable(Path(scratch, "table"))
        with _created(table.path) as writer:
            decisions = convert(_prediction_conversion(source, wanted, options), [writer])
            writer.finish({column.name: column.type for column in wanted}, {})
        notices = [*source.notices, *_empty_lines(source), *_column_notices(decisions, [])]
        yield (table.read(index, wanted) for index in range(len(table.chunk_rows))), notices


def _with_types(options: ReadOptions, wanted: Sequence[ColumnSpec]) -> ReadOptions:
    """What a format needs to know to turn its numbers into dates."""
    no_dates = [word for column in wanted if column.type == "date" for word in column.spelling.na]
    types = {column.name: column.type for column in wanted}
    return replace(options, types=types, na=[*(options.na or ()), *no_dates])


@contextmanager
def _created(path: Path) -> Iterator[TableWriter]:
    try:
        with path.open("wb") as file:
            yield TableWriter(file)
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _dataset_conversion(
    source: TableSource, options: ReadOptions, usual: Sequence[ColumnSpec]
) -> Conversion:
    def select(batch: Batch) -> Mapping[str, Cells]:
        if any(len(name) > MAX_NAME_CHARACTERS for name in batch.columns):
            raise too_long("A column's name", MAX_NAME_CHARACTERS)
        return {name: Cells(series, options.na or ()) for name, series in batch.columns.items()}

    def decide(evidence: Mapping[str, Evidence]) -> Sequence[ColumnDecision]:
        inference, given = (
            TypeInference(evidence, source, options),
            _given_types(options, list(evidence)),
        )
        known = _usual_by_name(usual, list(evidence))
        return [inference.infer(name, given.get(name), known.get(name)) for name in evidence]

    return Conversion(source, select, decide)


def _prediction_conversion(
    source: TableSource, wanted: Sequence[ColumnSpec], options: ReadOptions
) -> Conversion:
    names_in_file: list[str] = []

    def select(batch: Batch) -> Mapping[str, Cells]:
        if not names_in_file:
            present = list(batch.columns)
            names_in_file.extend(present[i] for i in match((c.name for c in wanted), present))
        return {
            column.name: Cells(batch.columns[name], [*column.spelling.na, *(options.na or ())])
            for column, name in zip(wanted, names_in_file, strict=True)
            if name in batch.columns
        }

    def decide(evidence: Mapping[str, Evidence]) -> Sequence[ColumnDecision]:
        inference = TypeInference(evidence, source, options)
        return [inference.settle(column) for column in wanted]

    return Conversion(source, select, decide)


def _as_given(column: ColumnProfile, source: TableSource) -> ColumnProfile:
    """A label that came as the string "1" goes back as one."""
    return replace(column, literal="string") if source.strings.get(column.name) else column


def _given_types(options: ReadOptions, names: Sequence[str]) -> dict[str, ColumnType]:
    types = options.types or {}
    return {names[i]: kind for i, kind in zip(match(types, names), types.values(), strict=True)}


def _usual_by_name(usual: Sequence[ColumnSpec], names: Sequence[str]) -> dict[str, ColumnSpec]:
    known = {fold(spec.name): spec for spec in usual} | {spec.name: spec for spec in usual}
    return {name: spec for name in names if (spec := known.get(name) or known.get(fold(name)))}


def _column_notices(
    decisions: Sequence[ColumnDecision], findings: Sequence[Findings]
) -> Iterator[Notice]:
    # How an identifier's cells are spelled is of no interest, since it is not learned from.
    codes = {
        f.profile.name for f in findings if f.profile.identifier and is_id_name(f.profile.name)
    }
    for decision in decisions:
        if decision.spec.name not in codes:
            yield from decision.notices
    for found in findings:
        yield from found.notices
    if names := [found.profile.name for found in findings if found.missing_words]:
        words = sorted({word for found in findings for word in found.missing_words})
        detail = f"In {quoted(names)}, {quoted(words)} was kept as a level."
        fix = query("na", *words)
        yield Notice("missing_word", f"{detail} If it means missing, {fix}.", names, remedies=[fix])


def _empty_lines(source: TableSource) -> list[Notice]:
    detail = (
        f"Empty {source.unit}s were skipped, and have no prediction: {quoted(source.empty_rows)}."
    )
    return [Notice("skipped_lines", detail)] if source.empty_rows else []


def _preview(table: StoredTable, columns: Sequence[ColumnProfile]) -> list[list[Any]]:
    chunk = table.read(0, [ColumnSpec(column.name, column.type) for column in columns])
    shown = [_shown(chunk.columns[column.name][:_PREVIEW_ROWS], column) for column in columns]
    return [list(row) for row in zip(*shown, strict=True)]


def _shown(cells: Numbers | Words, column: ColumnProfile) -> list[Any]:
    if isinstance(cells, Words):
        return [
            None if code < 0 else cells.values[code][:_PREVIEW_CHARACTERS] for code in cells.codes
        ]
    spell = partial(show_date, local=column.spelling.local) if column.type == "date" else float
    return [None if math.isnan(number) else spell(number) for number in cells.tolist()]
