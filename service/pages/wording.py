"""Figures, times and names as the pages write them."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime

from service.actions.serving import ServedModel
from service.store.records import ModelRecord
from service.table import spell_number

MAX_DIGITS = 15


def figure(value: float | None, digits: int = 3) -> str:
    if value is None:
        return "–"
    if isinstance(value, int) or 10 ** (digits - 1) <= abs(value) < 1e12:
        text = f"{value:,.0f}"
    else:
        text = f"{value:#,.{digits}g}".removesuffix(".") if value else "0"
    return "−" + text[1:] if text.startswith("-") else text


def digits_apart(ends: Sequence[float | None], digits: int = 4) -> int:
    """At least `digits`, and enough to show an interval's width to about a tenth."""
    low, high = ends
    if low is None or high is None or not 0 < high - low < math.inf:
        return digits
    size, width = (math.floor(math.log10(each)) for each in (max(-low, high), high - low))
    return min(max(digits, size - width + 2), MAX_DIGITS)


def interval(ends: Sequence[float | None], digits: int = 4) -> str:
    """As in "51.4981 to 51.5019"."""
    return " to ".join(within(end, ends, digits) for end in ends)


def within(value: float | None, ends: Sequence[float | None], digits: int = 4) -> str:
    """An estimate, to the digits of its interval."""
    return figure(value, digits_apart(ends, digits))


def short(value: float, digits: int = 4) -> str:
    """For a field of a form: rounded, never in its whole part, and spelt as the API reads it."""
    whole = abs(value) >= 10 ** (digits - 1)
    return spell_number(round(value, 0) if whole else float(f"{value:.{digits}g}"))


def cell(value: object) -> str:
    if value is None:
        return "–"
    return short(value, 7) if isinstance(value, float) else str(value)


def percent(share: float) -> str:
    """Never rounded to a certainty."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}"


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")


def model_title(model: ModelRecord | ServedModel) -> str:
    return model.name or model.id[:14]


FILTERS = (cell, figure, interval, model_title, moment, percent, short, within)
