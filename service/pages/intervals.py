"""Intervals, written with just enough digits to tell their ends apart."""

from service.pages.wording import figure, percent

MAX_DIGITS = 7


def digits_for(low: float, high: float, least: int) -> int | None:
    """None for an interval too narrow to be worth writing."""
    width, size = high - low, max(abs(low), abs(high))
    return next((n for n in range(least, MAX_DIGITS + 1) if width > size * 10.0 ** (1 - n)), None)


def interval(low: float | None, high: float | None, least: int = 3) -> str:
    if low is None or high is None:
        return "–"
    if digits := digits_for(low, high, least):
        return f"{figure(low, digits)} to {figure(high, digits)}"
    return f"about {figure(low, least)}"


def percent_interval(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys((percent(low), percent(high))))
