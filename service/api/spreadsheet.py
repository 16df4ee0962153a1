"""Predictions as CSV, in flat memory.

They go to a file first, so that a fault in the last row is still an error and not half a reply.
"""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import IO, Any

import numpy as np
import polars as pl
from flask import Response
from werkzeug.wsgi import FileWrapper

from service.actions.predictions import Batch, ServedModel
from service.api.routing import backend
from service.errors import InvalidInputError
from service.notices import Notice

# What a spreadsheet would run as a formula, unless all of it is a plain number.
FORMULA = r"^(\s*[=+\-@]|[\t\r])"
NUMBER = r"^[+-]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
PIECE_BYTES = 2**18


def respond(served: ServedModel, batches: Iterable[Batch], notices: Sequence[Notice]) -> Response:
    with backend().files.scratch() as directory:
        file = tempfile.TemporaryFile(dir=directory)  # noqa: SIM115 (the response closes it)
    try:
        for batch in batches:
            _write(_frame(batch), file, with_header=batch.first_row == 0)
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


def _write(frame: pl.DataFrame, file: IO[bytes], with_header: bool) -> None:
    frame.columns = _as_text(pl.Series(frame.columns)).to_list()
    texts = [_as_text(column) for column in frame if column.dtype == pl.String]
    file.write(frame.with_columns(texts).write_csv(include_header=with_header).encode())


def _as_text(cells: pl.Series) -> pl.Series:
    is_formula = cells.str.contains(FORMULA) & ~cells.str.contains(NUMBER)
    return ("'" + cells).zip_with(is_formula, cells).alias(cells.name)


def _frame(batch: Batch) -> pl.DataFrame:
    own = dict(_columns(batch))
    if clash := own.keys() & batch.kept.keys():
        raise InvalidInputError(
            "invalid_option", f"'keep' cannot hold {clash.pop()!r}: the reply has such a column."
        )
    kept = {name: pl.Series(cells, dtype=pl.String) for name, cells in batch.kept.items()}
    return pl.DataFrame(kept | own, strict=False)


def _columns(batch: Batch) -> Iterator[tuple[str, Any]]:
    answer, classes = batch.prediction, batch.prediction.classes or ()
    yield "prediction", answer.predictions
    if answer.probabilities is not None:
        yield from _spread("probability", classes, answer.probabilities)
    if answer.intervals is not None:
        yield from _spread("interval", ("low", "high"), answer.intervals)
    if answer.distances is not None:
        yield "distance", answer.distances
    if why := answer.explanation:
        yield from _spread("baseline", classes, np.repeat(np.array([why.baseline]), batch.rows, 0))
        for position, name in enumerate(why.columns):
            yield from _spread(f"contribution_{name}", classes, why.values[:, position])
    yield "warnings", _warnings(batch)


def _spread(name: str, parts: Sequence[object], values: Any) -> Iterator[tuple[str, Any]]:
    """One column, or one for each part where every row holds a list."""
    if values.ndim == 1:
        yield name, values
    else:
        for part, column in zip(parts, values.T, strict=True):
            yield f"{name}_{json.dumps(part) if isinstance(part, bool) else part}", column


def _warnings(batch: Batch) -> pl.Series:
    cells: list[str | None] = [None] * batch.rows
    for notice in batch.prediction.warnings:
        text = f"{notice.code}: {', '.join(notice.columns)}"
        for row in notice.rows:
            earlier = cells[row - batch.first_row]
            cells[row - batch.first_row] = f"{earlier}; {text}" if earlier else text
    return pl.Series(cells, dtype=pl.String)
