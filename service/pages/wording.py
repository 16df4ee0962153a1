"""Figures, times and names as the pages write them."""

from datetime import UTC, datetime

from service.actions.serving import ServedModel
from service.store.records import ModelRecord
from service.table import spell_number


def figure(value: float | None, digits: int = 3) -> str:
    if value is None:
        return "–"
    if isinstance(value, int) or 10 ** (digits - 1) <= abs(value) < 1e12:
        text = f"{value:,.0f}"
    else:
        text = f"{value:#.{digits}g}" if value else "0"
    return "−" + text[1:] if text.startswith("-") else text


def cell(value: object) -> str:
    if value is None:
        return "–"
    return spell_number(value) if isinstance(value, float) else str(value)


def percent(share: float) -> str:
    """Never rounded to a certainty."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}"


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")


def model_title(model: ModelRecord | ServedModel) -> str:
    return model.name or model.id[:14]
