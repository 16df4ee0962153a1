"""Fields that take a JSON value only in its own type: "1" is not a number, nor 1 a flag."""

from collections.abc import Callable
from typing import Any

from marshmallow import ValidationError, fields
from marshmallow.validate import Length, OneOf, Range


class Strict(fields.Field[Any]):
    """A field whose `prepare` sees each value before marshmallow's own, more lenient, reading."""

    prepare: Callable[[Any], Any]

    def __init__(self, **options: Any) -> None:
        super().__init__(pre_load=self.prepare, **options)


class Number(Strict, fields.Float):
    def prepare(self, value: Any) -> Any:
        if isinstance(value, str):
            raise self.make_error("invalid")
        return value


class Count(Strict, fields.Integer):
    """A whole number, however it is written: 1000, 1000.0 or 1e3."""

    def prepare(self, value: Any) -> Any:
        if not isinstance(value, int) and not (isinstance(value, float) and value.is_integer()):
            raise self.make_error("invalid")
        return value


class Flag(Strict, fields.Boolean):
    def prepare(self, value: Any) -> Any:
        if not isinstance(value, bool):
            raise ValidationError("Must be true or false.")
        return value


class Label(Strict):
    """A value of the target."""

    def prepare(self, value: Any) -> Any:
        if not isinstance(value, str | int | float):
            raise ValidationError("Must be a string, a number, true or false.")
        return value


class Either(Strict):
    """A fixed word, a number or an object. The value's JSON type says which."""

    def __init__(self, words: tuple[str, ...], others: list[Any], **options: Any) -> None:
        super().__init__(**options)
        self.words, self.others = words, others

    def prepare(self, value: Any) -> Any:
        if value in self.words:
            return value
        expected = list(map(repr, self.words))
        for field in self.others:
            is_number = isinstance(field, fields.Number)
            if isinstance(value, int | float if is_number else dict):
                return field.deserialize(value)
            expected.append("a number" if is_number else "an object")
        raise ValidationError(f"Must be {' or '.join(expected)}.")


class NumberOrRow(Strict):
    """An entry of θ: with three or more classes, it is a list."""

    def prepare(self, value: Any) -> Any:
        return (fields.List(Number()) if isinstance(value, list) else Number()).deserialize(value)


def about(description: str, **schema: Any) -> dict[str, Any]:
    return {"description": description, **schema}


def text(description: str, **options: Any) -> fields.String:
    return fields.String(validate=Length(min=1, max=1000), metadata=about(description), **options)


def choice(words: tuple[str, ...], description: str, **options: Any) -> fields.String:
    return fields.String(validate=OneOf(words), metadata=about(description), **options)


def count(low: int, high: int, description: str, **options: Any) -> Count:
    return Count(validate=Range(low, high), metadata=about(description), **options)


def names(description: str) -> fields.List[str]:
    return fields.List(fields.String(), metadata=about(description))
