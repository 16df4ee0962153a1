"""Fields that take a JSON value only in its own type: "1" is not a number, nor 1 a flag."""

from typing import Any, ClassVar

from marshmallow import Schema, ValidationError, fields
from marshmallow.validate import Length, OneOf, Range


class Number(fields.Float):
    def _validated(self, value: Any) -> float:
        if isinstance(value, str):
            raise self.make_error("invalid", input=value)
        return super()._validated(value)


class Count(fields.Integer):
    """A whole number, however it is written: 1000, 1000.0 or 1e3."""

    def _validated(self, value: Any) -> int:
        if not isinstance(value, int) and not (isinstance(value, float) and value.is_integer()):
            raise self.make_error("invalid", input=value)
        return super()._validated(value)


class Flag(fields.Boolean):
    default_error_messages: ClassVar = {"invalid": "Must be true or false."}  # type: ignore[misc]

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> bool:
        if not isinstance(value, bool):
            raise self.make_error("invalid")
        return value


class Label(fields.Field[Any]):
    """A value of the target."""

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Any:
        if not isinstance(value, str | int | float):
            raise ValidationError("Must be a string, a number, true or false.")
        return value


class Either(fields.Field[Any]):
    """One fixed word, a number or an object of options. The value's JSON type says which."""

    def __init__(
        self,
        description: str,
        word: str,
        number: Number | None = None,
        options: type[Schema] | None = None,
    ) -> None:
        super().__init__(metadata=about(description))
        self.word, self.number = word, number
        self.options = fields.Nested(options) if options else None

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Any:
        if value == self.word:
            return value
        if self.options and isinstance(value, dict):
            return self.options.deserialize(value)
        if self.number and isinstance(value, int | float):
            return self.number.deserialize(value)
        others = " or a number" * bool(self.number) + " or an object" * bool(self.options)
        raise ValidationError(f"Must be {self.word!r}{others}.")


class NumberOrRow(fields.Field[Any]):
    """An entry of θ: with three or more classes, it is a list."""

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Any:
        return (fields.List(Number()) if isinstance(value, list) else Number()).deserialize(value)


def about(description: str, **schema: Any) -> dict[str, Any]:
    return {"description": description, **schema}


def text(description: str, **options: Any) -> fields.String:
    return fields.String(validate=Length(min=1, max=1000), metadata=about(description), **options)


def choice(words: tuple[str, ...], description: str, **options: Any) -> fields.String:
    return fields.String(validate=OneOf(words), metadata=about(description), **options)


def count(least: int, most: int, description: str, **options: Any) -> Count:
    return Count(validate=Range(least, most), metadata=about(description), **options)


def share(description: str) -> Number:
    between = Range(0, 1, min_inclusive=False, max_inclusive=False)
    return Number(validate=between, metadata=about(description))


def names(description: str) -> fields.List[str]:
    return fields.List(fields.String(), metadata=about(description))
