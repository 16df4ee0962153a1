"""What SQL and ONNX both need of a model: its weights, and the slot that each cell falls in."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TypeVar

import numpy as np

from service.blocks import Floats
from service.errors import InvalidInputError
from service.features.terms.category import CYCLES, Factor
from service.model import Model
from service.notices import quoted
from service.table import ColumnSpec, RowReader
from service.table.cells.dates import ORDERS, read_date
from service.table.cells.numerals import MISSING_WORDS

Key = TypeVar("Key")

# Past this score, 1 + eᶻ is eᶻ to the last digit. The service caps it at the same place.
CERTAIN = 40.0
MAX_LISTED = 500_000
WHOLE = re.compile("-?[0-9]{1,15}")


def inexpressible(detail: str) -> InvalidInputError:
    return InvalidInputError("not_exportable", detail)


def check_expressible(model: Model, form: str) -> None:
    if texts := [column.name for column in model.wanted if column.type == "text"]:
        raise inexpressible(
            f"{form} cannot cut text into words as the model does for {quoted(texts)}. "
            "Export it as JSON, or train it with those columns in exclude."
        )
    levels = sum(len(factor.levels) + len(factor.pooled) for factor in model.plan.factors)
    if (listed := levels + sum(len(column.spelling.na) for column in model.wanted)) > MAX_LISTED:
        detail = f"{form} would list {listed:,} levels, and the limit is {MAX_LISTED:,}."
        raise inexpressible(f"{detail} Export the model as JSON.")


def weights(model: Model) -> Floats:
    """(scores, design's columns). Clustering's metric comes last, and is for their squares."""
    rows = np.atleast_2d(model.coefficients)
    return np.vstack([rows, model.metric]) if model.clusters else rows


def missing_numbers(column: ColumnSpec) -> list[float]:
    """Those that stood for a missing cell in training, such as -999 or the days to 9999-12-31."""
    if column.type != "date":
        return _numbers(column.spelling.na)
    order = ORDERS.index(column.spelling.dates or "ymd")
    return list(filter(math.isfinite, (read_date(text)[order] for text in column.spelling.na)))


def missing_slot(factor: Factor) -> int:
    return factor.unknown - factor.has_missing


def slots_by_text(factor: Factor, column: ColumnSpec) -> dict[str, int]:
    """Other systems cannot fold text as the service does, so likely spellings are listed."""
    known = [*factor.levels, *factor.pooled, *column.spelling.na, ""]
    if column.spelling.is_typed:
        known += sorted(MISSING_WORDS)
    cells: dict[str, object] = {cased: cased for text in known for cased in _cases(text)}
    # How a number or a boolean may look once another system has made text of it.
    printed: dict[str, object] = {f"{text}.0": int(text) for text in known if WHOLE.fullmatch(text)}
    printed |= {text: text for text in ("1", "0", "true", "false")}
    return _slots(factor, column, printed | cells)


def slots_by_number(factor: Factor, column: ColumnSpec) -> dict[float, int]:
    numbers = _numbers([*factor.levels, *factor.pooled, *column.spelling.na])
    return _slots(factor, column, {number: number for number in numbers})


def slots_by_calendar(factor: Factor) -> list[int]:
    """From January, or from Monday."""
    assert factor.cycle is not None
    slots = {level: slot for slot, level in enumerate(factor.levels)}
    return [slots.get(name, factor.unknown) for name in CYCLES[factor.cycle]]


def _slots(factor: Factor, column: ColumnSpec, cells: Mapping[Key, object]) -> dict[Key, int]:
    """Asks the service's own reader, so the two cannot disagree. Unknown cells are left out."""
    rows = [{column.name: cell} for cell in [*cells.values(), None]]
    slots = factor.slots(RowReader([column]).read(rows)).tolist()
    return {key: slot for key, slot in zip(cells, slots, strict=False) if slot != factor.unknown}


def _cases(text: str) -> Iterator[str]:
    yield from (text, text.lower(), text.upper(), text.title(), text.capitalize())


def _numbers(texts: Iterable[str]) -> list[float]:
    numbers = []
    for text in texts:
        with suppress(ValueError):
            numbers.append(float(text))
    return list(filter(math.isfinite, numbers))
