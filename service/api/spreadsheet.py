"""Predictions as CSV, in flat memory.

They go to a file first, so that a fault in the last row is still an error and not half a reply.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import orjson
import polars as pl
from flask import Response
from werkzeug.wsgi import FileWrapper

from service.actions.predictions import Batch, ServedModel
from service.api.spool import PIECE_BYTES, scratch_file
from service.blocks import Floats
from service.errors import InvalidInputError
from service.notices import Notice

# What a spreadsheet would run as a formula, unless all of it is a plain number.
FORMULA = r"^(\s*[=+\-@]|[\t\r])"
NUMBER = r"^[+-]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
NEEDS_QUOTES = r'^$|[",\r\n]'
NAMES_AT_ONCE = 2**8


def respond(served: ServedModel, batches: Iterable[Batch], notices: Sequence[Notice]) -> Response:
    file = scratch_file()
    try:
        for batch in batches:
            if batch.first_row == 0:
                _write_header(batch, file)
            _write_rows(batch, file)
    except BaseException:
        file.close()
        raise
    headers = {"Content-Length": str(file.tell()), "Theta-Model": served.id}
    if notices:
        headers["Theta-Warnings"] = json.dumps([_brief(notice) for notice in notices[:5]])
    file.seek(0)
    return Response(FileWrapper(file, PIECE_BYTES), headers=headers, mimetype="text/csv")


def _brief(notice: Notice) -> dict[str, Any]:
    return asdict(Notice(notice.code, notice.detail[:300], notice.columns[:3], notice.rows[:20]))


def _write_header(batch: Batch, file: IO[bytes]) -> None:
    repeated = (name for name in chain(_own_names(batch), ["warnings"]) if name in batch.kept)
    if batch.kept and (name := next(repeated, None)):
        detail = f"'keep' cannot hold {name!r}: the reply has such a column."
        raise InvalidInputError("invalid_option", detail)
    names = chain(batch.kept, _own_names(batch))
    while some := list(islice(names, NAMES_AT_ONCE)):
        file.write(",".join(_as_fields(pl.Series(some))).encode() + b",")
    file.write(b"warnings\n")


def _write_rows(batch: Batch, file: IO[bytes]) -> None:
    """Kept cells, and all the numbers, are each one column here: Polars pays for every column."""
    kept = _as_fields(pl.Series(list(chain.from_iterable(batch.kept.values())), dtype=pl.String))
    columns = [kept.slice(start, batch.rows) for start in range(0, len(kept), batch.rows)]
    labels = pl.Series(batch.prediction.predictions, strict=False)
    columns.append(_as_fields(labels) if labels.dtype == pl.String else labels)
    if blocks := [values.reshape(batch.rows, -1) for _, _, values in _numbers(batch)]:
        matrix = np.ascontiguousarray(np.hstack(blocks))
        text = orjson.dumps(matrix, option=orjson.OPT_SERIALIZE_NUMPY).decode()
        columns.append(pl.Series(text[2:-2].split("],[")))
    columns.append(_as_fields(_warnings(batch)))
    frame = pl.DataFrame({str(position): cells for position, cells in enumerate(columns)})
    file.write(frame.write_csv(include_header=False, quote_style="never").encode())


def _as_fields(cells: pl.Series) -> pl.Series:
    if cells.null_count() == len(cells):
        return cells
    is_formula = cells.str.contains(FORMULA) & ~cells.str.contains(NUMBER)
    cells = ("'" + cells).zip_with(is_formula, cells)
    quoted = '"' + cells.str.replace_all('"', '""', literal=True) + '"'
    return quoted.zip_with(cells.str.contains(NEEDS_QUOTES), cells)


def _numbers(batch: Batch) -> Iterator[tuple[str, Sequence[object], Floats]]:
    """A name, the parts that each row has a number for if it has several, and the numbers."""
    answer, classes = batch.prediction, batch.prediction.classes or ()
    if answer.probabilities is not None:
        yield "probability", classes, answer.probabilities
    if answer.intervals is not None:
        yield "interval", ("low", "high"), answer.intervals
    if answer.distances is not None:
        yield "distance", (), answer.distances
    if why := answer.explanation:
        outputs = classes if why.values.ndim == 3 else ()
        yield "baseline", outputs, np.repeat(np.array([why.baseline]), batch.rows, 0)
        for position, name in enumerate(why.columns):
            yield f"contribution_{name}", outputs, why.values[:, position]


def _own_names(batch: Batch) -> Iterator[str]:
    """One at a time, since there may be millions."""
    yield "prediction"
    for name, parts, _ in _numbers(batch):
        spelled = (json.dumps(part) if isinstance(part, bool) else part for part in parts)
        yield from (f"{name}_{part}" for part in spelled) if parts else [name]


def _warnings(batch: Batch) -> pl.Series:
    texts: dict[int, list[str]] = {}
    for notice in batch.prediction.warnings:
        text = f"{notice.code}: {', '.join(notice.columns)}"
        for row in notice.rows:
            texts.setdefault(row - batch.first_row, []).append(text)
    cells: list[str | None] = [None] * batch.rows
    for row, found in texts.items():
        cells[row] = "; ".join(found)
    return pl.Series(cells, dtype=pl.String)
