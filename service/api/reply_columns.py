"""The columns of predictions as a table, which are the same in CSV and in Parquet."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import polars as pl

from service.actions.predictions import Batch
from service.blocks import Floats
from service.errors import InvalidInputError


def column_names(batch: Batch) -> Iterator[str]:
    repeated = (name for name in _own_names(batch) if name in batch.kept)
    if batch.kept and (name := next(repeated, None)):
        detail = f"'keep' cannot hold {name!r}: the reply has such a column."
        raise InvalidInputError("invalid_option", detail)
    return chain(batch.kept, _own_names(batch))


def numbers(batch: Batch) -> Iterator[tuple[str, Sequence[object], Floats]]:
    """A name, the parts that each row has a number for if it has several, and the numbers."""
    answer, classes = batch.prediction, batch.prediction.classes or ()
    if answer.probabilities is not None:
        yield "probability", classes, answer.probabilities
    if answer.intervals is not None and answer.intervals.ndim == 3:
        yield "interval_low", classes, answer.intervals[..., 0]
        yield "interval_high", classes, answer.intervals[..., 1]
    elif answer.intervals is not None:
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
    for name, parts, _ in numbers(batch):
        spelled = (json.dumps(part) if isinstance(part, bool) else part for part in parts)
        yield from (f"{name}_{part}" for part in spelled) if parts else [name]
    yield "warnings"


def row_warnings(batch: Batch) -> pl.Series:
    cells = pl.Series(dtype=pl.String).extend_constant(None, batch.rows)
    if not (notices := [notice for notice in batch.prediction.warnings if notice.rows]):
        return cells
    texts = pl.Series([f"{notice.code}: {', '.join(notice.columns)}" for notice in notices])
    owners = np.arange(len(notices)).repeat([len(notice.rows) for notice in notices])
    rows = np.concatenate([notice.rows for notice in notices]) - batch.first_row
    marks = pl.DataFrame({"row": rows, "text": texts.gather(owners)})
    by_row = marks.group_by("row").agg(pl.col("text").str.join("; "))
    return cells.scatter(by_row["row"], by_row["text"])
