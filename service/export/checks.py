"""Checks of parsed JSON. marshmallow would take a minute over a model's millions of numbers.

A check is given a value and its path, and returns the value in its usual form or refuses it.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from service.blocks import Floats
from service.errors import InvalidInputError
from service.notices import quoted

Check = Callable[[Any, str], Any]

# Leaves room to add and subtract figures, as a plot's axis does.
LARGEST = 1e305
EXACT = 2**53


def require(holds: object, path: str, rule: str) -> None:
    if not holds:
        where = f"The model's {path.lstrip('.')!r}" if path else "A model"
        remedy = "Import it exactly as /export?format=json gave it."
        raise InvalidInputError("invalid_model", f"{where} must {rule}. {remedy}")


def number(least: float = -LARGEST, most: float = LARGEST) -> Check:
    rule = f"be a number from {least:g} to {most:g}"

    def check(value: Any, path: str) -> Any:
        require(type(value) in (int, float) and least <= value <= most, path, rule)
        # JavaScript writes 1e18 out in full.
        return value if abs(value) <= EXACT else float(value)

    return check


def whole(least: int = 0, most: int = EXACT) -> Check:
    rule = f"be a whole number from {least:,} to {most:,}"
    return _such_that(lambda value: type(value) is int and least <= value <= most, rule)


def text(most: int, least: int = 1) -> Check:
    rule = f"be a string of {least} to {most:,} characters"
    return _such_that(lambda value: type(value) is str and least <= len(value) <= most, rule)


def one_of(*choices: Any) -> Check:
    def fits(value: Any) -> bool:
        return any(type(value) is type(choice) and value == choice for choice in choices)

    return _such_that(fits, f"be one of {quoted(choices)}")


def or_null(check: Check) -> Check:
    return lambda value, path: None if value is None else check(value, path)


def list_of(item: Check, most: int, least: int = 0) -> Check:
    def check(values: Any, path: str) -> list[Any]:
        fits = type(values) is list and least <= len(values) <= most
        require(fits, path, f"be a list of {least} to {most:,} items")
        return [item(value, f"{path}[{index}]") for index, value in enumerate(values)]

    return check


def numbers(most: int, item: Check | None = None, least: int = 0) -> Check:
    """A list, checked at once. `item` must be a `number`, so that the extremes speak for all."""
    item = item or number()
    one_by_one = list_of(item, most, least)

    def check(values: Any, path: str) -> Any:
        plain = type(values) is list and max(least, 1) <= len(values) <= most
        if not (plain and set(map(type, values)) == {float}):
            return one_by_one(values, path)
        array = np.array(values)
        for index in (array.argmin(), array.argmax()):
            item(values[index], f"{path}[{index}]")
        return values

    return check


def array(values: Floats, path: str) -> Floats:
    """Numbers that were parsed straight into a vector or a matrix."""
    require(values.size, path, "not be empty")
    for flat in (values.argmin(), values.argmax()):
        place = "".join(f"[{index}]" for index in np.unravel_index(flat, values.shape))
        number()(float(values.flat[flat]), path + place)
    return values


def record(**fields: Check) -> Check:
    """An object with exactly these fields. They come back in this order."""
    return some_of(fields, required=True)


def some_of(fields: Mapping[str, Check], required: bool = False) -> Check:
    def check(value: Any, path: str) -> dict[str, Any]:
        require(type(value) is dict, path, "be an object")
        if absent := [name for name in fields if required and name not in value]:
            require(False, path, f"have {quoted(absent)}")
        if unknown := [name[:100] for name in value if name not in fields]:
            require(False, path, f"not have {quoted(unknown)}")
        present = (name for name in fields if name in value)
        return {name: fields[name](value[name], f"{path}.{name}") for name in present}

    return check


def series(most: int, **fields: Check) -> Check:
    """An object of lists of one length: the points of a curve."""
    lists = record(**{name: list_of(item, most, least=1) for name, item in fields.items()})

    def check(value: Any, path: str) -> Any:
        found = lists(value, path)
        require(len(set(map(len, found.values()))) == 1, path, "hold lists of one length")
        return found

    return check


def _such_that(fits: Callable[[Any], bool], rule: str) -> Check:
    def check(value: Any, path: str) -> Any:
        require(fits(value), path, rule)
        return value

    return check
