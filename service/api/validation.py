"""Loads options through a schema, from JSON or from the text of a query or a form."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from itertools import islice
from typing import Any

import orjson
from marshmallow import Schema, ValidationError, fields
from marshmallow.exceptions import SCHEMA
from werkzeug.datastructures import MultiDict

from service.api.schemas.fields import Label
from service.errors import InvalidInputError, invalid_option
from service.remedies import Remedy

MAX_COMPLAINTS = 8


def load(schema: Schema, given: object) -> dict[str, Any]:
    try:
        return dict(schema.load(given))  # type: ignore[arg-type]
    except ValidationError as error:
        raise refusal(schema, error.messages) from None


def load_text(schema: Schema, texts: MultiDict[str, str]) -> dict[str, Any]:
    return load(schema, from_text(schema, texts))


def from_text(schema: Schema, texts: MultiDict[str, str]) -> dict[str, Any]:
    """The JSON that texts stand for. Each field's type decides: `target=2020` stays a name."""
    return {name: _decode(name, schema.fields.get(name), each) for name, each in texts.lists()}


def combine(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    for name in first.keys() & second.keys():
        if first[name] != second[name]:
            raise _repeated(name)
    return {**first, **second}


def _decode(name: str, field: fields.Field[Any] | None, texts: list[str]) -> object:
    if isinstance(field, fields.List):
        return _decode_list(field, texts)
    if isinstance(field, fields.Dict) and not texts[0].lstrip().startswith("{"):
        pairs = (pair.rpartition(":") for text in texts for pair in text.split(","))
        return {key: value.strip() for key, _, value in pairs}
    if len(set(texts)) > 1:
        raise _repeated(name)
    return _decode_one(field, texts[0])


def _decode_one(field: fields.Field[Any] | None, text: str) -> object:
    if isinstance(field, fields.String | Label):
        return text
    if isinstance(field, fields.Boolean):
        return {"true": True, "1": True, "false": False, "0": False}.get(text.lower(), text)
    for read in (orjson.loads, float):
        try:
            return read(text)
        except ValueError:
            continue
    return text


def _decode_list(field: fields.List[Any], texts: list[str]) -> object:
    """A repeated field, a JSON array, or items between commas."""
    if len(texts) == 1:
        if isinstance(array := _decode_one(None, texts[0]), list):
            return array
        texts = texts[0].split(",")
    return [_decode_one(field.inner, text) for text in texts]


def _repeated(name: str) -> InvalidInputError:
    return InvalidInputError("invalid_option", f"{name!r} is given twice, with different values.")


def refusal(schema: Schema, messages: object) -> InvalidInputError:
    complaints = list(islice(_flatten(messages, ()), MAX_COMPLAINTS))
    detail = " ".join(_sentence(schema, path, text) for path, text in complaints)
    faults = [
        Remedy(repr(path), option, action="mention")
        for path, _ in complaints
        if (option := path.partition(".")[0]) in schema.fields
    ]
    return invalid_option(detail, *faults)


def _flatten(messages: object, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    if isinstance(messages, dict):
        for key, inner in messages.items():
            yield from _flatten(inner, path if key == SCHEMA else (*path, str(key)[:100]))
    elif isinstance(messages, list):
        for inner in messages:
            yield from _flatten(inner, path)
    else:
        yield ".".join(path), str(messages)


def _sentence(schema: Schema, path: str, text: str) -> str:
    if text != schema.error_messages["unknown"]:
        return f"{path!r}: {text}" if path else f"The body must be a JSON object. {text}"
    if near := get_close_matches(path, schema.fields, n=1):
        return f"{path!r} is not an option here. Did you mean {near[0]!r}?"
    return f"{path!r} is not an option here; /docs lists those that are."
