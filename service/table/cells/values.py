"""A column of Python values, as JSON gives them, read as the type that is wanted."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from service.errors import InvalidInputError
from service.notices import Notice
from service.remedies import Remedy
from service.table.cells.dates import ORDERS, likely, read_date, spell_date
from service.table.cells.epochs import DAY_MILLISECONDS, are_milliseconds
from service.table.cells.names import spell_number, tidy
from service.table.cells.notation import plain_text
from service.table.cells.numerals import MARKS, MISSING_WORDS, numbers_among, read_number
from service.table.chunk import Numbers, Words
from service.table.options import ColumnSpec, Spelling

# Names the place of a cell in a message, given its position in the column.
Locate = Callable[[int], str]
Warn = Callable[[Notice], None]

NUMBER_TYPES = frozenset({float, int, type(None)})
# From this many values on, it pays to read each distinct one once.
_MIN_TO_DEDUPLICATE = 8
_SCALAR_TYPES = NUMBER_TYPES | {str, bool}
# How other programs write the cells of a column that was true and false in training.
BOOLEANS = dict.fromkeys(["1", "1.0", "t", "y", "yes"], "true")
BOOLEANS |= dict.fromkeys(["0", "0.0", "f", "n", "no"], "false")


def read_values(
    values: Sequence[Any],
    wanted: ColumnSpec,
    locate: Locate = "row {}".format,
    warn: Warn = lambda _: None,
) -> Numbers | Words:
    refuse_nested(values, wanted.name, locate)
    # Booleans are left apart, since Python holds True and 1 to be the same key.
    if len(values) < _MIN_TO_DEDUPLICATE or bool in set(map(type, values)):
        return _read_each(values, wanted, locate, warn)
    positions = {value: position for position, value in enumerate(dict.fromkeys(values))}
    distinct = list(positions)
    read = _read_each(
        distinct, wanted, lambda position: locate(values.index(distinct[position])), warn
    )
    return read[np.fromiter(map(positions.__getitem__, values), np.intp, len(values))]


def _read_each(
    values: Sequence[Any], wanted: ColumnSpec, locate: Locate, warn: Warn
) -> Numbers | Words:
    if wanted.type == "date" and (days := _from_milliseconds(values, wanted.spelling)) is not None:
        return days
    if wanted.type in ("number", "date"):
        return _measures(values, wanted, locate, warn)
    positions: dict[str, int] = {}
    levels = [spell_level(value, wanted.spelling) for value in values]
    codes = [positions.setdefault(level, len(positions)) if level else -1 for level in levels]
    return Words(np.array(codes, np.int32), list(positions))


def refuse_nested(values: Sequence[Any], name: str, locate: Locate) -> None:
    if not _SCALAR_TYPES.issuperset(map(type, values)):
        row = next(row for row, value in enumerate(values) if type(value) not in _SCALAR_TYPES)
        detail = (
            f"Column {name!r} holds a list or an object at {locate(row)}. Send one object per "
            "row, with a number, a string, a boolean or null for each column."
        )
        raise InvalidInputError("bad_cell", detail)


def spell_value(value: object) -> str:
    """A scalar as the text of a cell; empty if it is missing."""
    if isinstance(value, str):
        return tidy(value)
    if isinstance(value, float):
        return "" if math.isnan(value) else spell_number(value)
    return "" if value is None else str(value).lower()


def spell_level(value: object, spelling: Spelling) -> str:
    """A scalar as a level; empty if it is missing."""
    text = spell_value(value)
    if spelling.na and _is_na(value, text, spelling):
        return ""
    if spelling.is_typed:
        text = plain_text(text, spelling)
    if spelling.is_typed and text.lower() in MISSING_WORDS:
        return ""
    if spelling.dates:
        days = read_date(text)[ORDERS.index(spelling.dates)]
        return text if math.isnan(days) else spell_date(days)
    if spelling.boolean:
        return BOOLEANS.get(text.lower(), text.lower())
    if not (spelling.decimal and isinstance(value, str)):
        return text
    numbers = (read_number(text, mark) for mark in (spelling.decimal, *MARKS))
    return next((spell_number(number) for number in numbers if not math.isnan(number)), text)


def bad_cell(
    wanted: ColumnSpec, place: str, text: str, remedy: str, *fixes: Remedy
) -> InvalidInputError:
    kind = "a finite number" if wanted.type == "number" else "a date"
    if wanted.spelling.clock or wanted.spelling.unit:
        kind = "a time of day" if wanted.spelling.clock else f"a number of {wanted.spelling.unit}"
    detail = f"Column {wanted.name!r} holds {text[:80]!r} at {place}, which is not {kind}"
    return InvalidInputError("bad_cell", f"{detail} written like the others. {remedy}", fixes)


def ambiguous_cell(
    wanted: ColumnSpec, place: str, text: str, remedy: str, *fixes: Remedy
) -> InvalidInputError:
    doubt = (
        "a decimal mark or a thousands mark"
        if wanted.type == "number"
        else "day, month or year first"
    )
    detail = f"Column {wanted.name!r} holds {text!r} at {place}, which could have {doubt}"
    code = f"ambiguous_{wanted.type}"
    return InvalidInputError(code, f"{detail}, and no other cell settles it. {remedy}", fixes)


def other_spelling(wanted: ColumnSpec, text: str) -> Notice:
    detail = (
        f"Column {wanted.name!r} is not written as it was in training, going by some of its cells. "
        f"So {text!r} was read otherwise than it would be alone."
    )
    return Notice("other_spelling", detail, [wanted.name])


def _measures(values: Sequence[Any], wanted: ColumnSpec, locate: Locate, warn: Warn) -> Numbers:
    """Numbers or dates, in the one spelling that fits every cell; the wanted one breaks a tie."""
    number, spelling = wanted.type == "number", wanted.spelling
    ways: Sequence[str] = MARKS if number else ORDERS
    read = _as_number if number else _as_date
    readings = [_read_cell(value, read, spelling) for value in values]
    if all(len({*reading}) == 1 and math.isfinite(reading[0]) for reading in readings):
        return np.array([reading[0] for reading in readings])  # Every way agrees, as on ISO dates.
    filled = {row: reading for row, reading in enumerate(readings) if reading}
    misfits = {
        way: [row for row, reading in filled.items() if not math.isfinite(reading[index])]
        for index, way in enumerate(ways)
    }
    usual = (spelling.decimal or ".") if number else spelling.dates
    best = min(ways, key=lambda way: (len(misfits[way]), way != usual))
    if misfits[best]:
        row = misfits[best][0]
        raise bad_cell(wanted, locate(row), spell_value(values[row]), "Correct it, or send null.")
    rivals = [order for order in ORDERS if misfits.get(order) == [] and best != usual]
    if rivals:
        for row, reading in filled.items():
            if len({reading[ways.index(order)] for order in likely(rivals, str(values[row]))}) > 1:
                raise ambiguous_cell(wanted, locate(row), values[row], "Write it as YYYY-MM-DD.")
    if spelling.digits and best == "." and misfits.get(",") == []:
        _refuse_thousands_points(values, filled, wanted, locate)
    chosen, trained = ways.index(best), ways.index(usual or best)
    if chosen != trained:
        for row, reading in filled.items():
            if math.isfinite(reading[trained]) and reading[trained] != reading[chosen]:
                warn(other_spelling(wanted, spell_value(values[row])))
                break
    return np.array([reading[chosen] if reading else math.nan for reading in readings])


def _refuse_thousands_points(
    values: Sequence[Any],
    readings: Mapping[int, Sequence[float]],
    wanted: ColumnSpec,
    locate: Locate,
) -> None:
    for row, (point, comma) in readings.items():
        if point != comma and wanted.spelling.may_have_thousands_point(values[row]):
            raise ambiguous_cell(wanted, locate(row), values[row], "Send it as a JSON number.")


def _from_milliseconds(values: Sequence[Any], spelling: Spelling) -> Numbers | None:
    if not NUMBER_TYPES.issuperset(map(type, values)):
        return None
    try:
        numbers = np.array(values, np.float64)
    except OverflowError:
        return None
    numbers[np.isin(numbers, numbers_among(tuple(spelling.na)))] = np.nan
    return numbers / DAY_MILLISECONDS if are_milliseconds(numbers[~np.isnan(numbers)]) else None


def _read_cell(
    value: object, read: Callable[[object, str], tuple[float, ...]], spelling: Spelling
) -> tuple[float, ...]:
    """A cell's value in each way of reading it; nothing if it is missing."""
    text = spell_value(value)
    plain = plain_text(text, spelling) if isinstance(value, str) or spelling.serial else text
    if text.lower() in MISSING_WORDS or text in spelling.na or _is_na(value, plain, spelling):
        return ()
    return read(value, plain)


def _is_na(value: object, text: str, spelling: Spelling) -> bool:
    number = read_number(text, ".") if spelling.na and isinstance(value, str) else value
    return text in spelling.na or (
        type(number) is not bool and number in numbers_among(tuple(spelling.na))
    )


def _as_number(value: object, text: str) -> tuple[float, ...]:
    if type(value) in NUMBER_TYPES:
        return (float(text),) * len(MARKS)
    return tuple(read_number(text, mark) for mark in MARKS)


def _as_date(_: object, text: str) -> tuple[float, ...]:
    return read_date(text)
