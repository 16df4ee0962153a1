"""marshmallow fields from type annotations, whose `msgspec.Meta` gives limits and a description."""

from collections.abc import Callable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, is_typeddict

from marshmallow import Schema, ValidationError, fields
from marshmallow.validate import Length, OneOf, Range

from service.api.schemas.fields import Count, Either, Flag, Label, Number, NumberOrRow

SCALARS: dict[object, Any] = {str: fields.String, float: Number, int: Count, bool: Flag}


def schema_of(kind: Any) -> Any:
    """The Schema class for a TypedDict, or for a dataclass whose entries all have defaults."""
    required = getattr(kind, "__required_keys__", ())
    hints = kind.__annotations__.items()
    declared = {key: field_of(hint, required=key in required) for key, hint in hints}
    return Schema.from_dict(declared, name=kind.__name__)


def field_of(hint: Any, **options: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        for meta in arguments[1:]:
            if meta.description:
                options["metadata"] = {"description": meta.description}
            if limit := _limit(arguments[0], meta):
                options["validate"] = limit
        return field_of(arguments[0], **options)
    if origin in (Union, UnionType):
        return _union([each for each in arguments if each is not NoneType], options)
    if origin is Literal:
        return fields.String(validate=OneOf(arguments), **options)
    if origin is Sequence:
        return fields.List(field_of(arguments[0]), **options)
    if origin is Mapping:
        return fields.Dict(field_of(arguments[0]), field_of(arguments[1]), **options)
    if is_typeddict(hint):
        return fields.Nested(schema_of(hint), **options)
    return SCALARS[hint](**options)


def _union(hints: list[Any], options: dict[str, Any]) -> Any:
    if len(hints) == 1:
        return field_of(hints[0], **options)
    if set(hints) == set(SCALARS):
        return Label(**options)
    if set(hints) == {float, Sequence[float]}:
        return NumberOrRow(**options)
    [words] = [hint for hint in hints if get_origin(hint) is Literal]
    return Either(get_args(words), [field_of(hint) for hint in hints if hint != words], **options)


def _limit(hint: Any, meta: Any) -> Callable[[Any], Any] | None:
    if is_typeddict(hint) and meta.max_length == 1:
        return lambda given: _check_one_key(given, list(hint.__annotations__))
    if meta.min_length or meta.max_length:
        return Length(meta.min_length, meta.max_length)
    low = meta.ge if meta.gt is None else meta.gt
    high = meta.le if meta.lt is None else meta.lt
    if low is None and high is None:
        return None
    return Range(low, high, min_inclusive=meta.gt is None, max_inclusive=meta.lt is None)


def _check_one_key(given: Mapping[str, Any], keys: list[str]) -> None:
    if len(given) != 1:
        *first, last = map(repr, keys)
        raise ValidationError(f"Give exactly one of {', '.join(first)} and {last}.")
