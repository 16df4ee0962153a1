"""From a job's options to the texts of the form, and back."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

import orjson
from marshmallow import ValidationError
from werkzeug.datastructures import MultiDict

from service.api import validation
from service.api.schemas import requests
from service.errors import ThetaError
from service.pages.rendering import typed
from service.pages.train_form.columns import Columns, Texts
from service.pages.train_form.fields import (
    BY_COLUMN,
    CLUSTERS,
    FIELDS,
    LISTS_WITH_PARTS,
    Field,
    FieldError,
    flattened,
    spelled,
    without_field,
)

OPTIONS = requests.TrainingOptions()
PENALTIES = ("l1", "l2")
WHOLE = ("clusters", "degree", "iterations", "batch_size", "seed", "validation.folds")


def fill(options: Mapping[str, Any], columns: Columns) -> Texts:
    texts: Texts = MultiDict()
    for name, value in flattened(options).items():
        is_column = FIELDS[name].kind.endswith("column")
        texts[name] = columns.key(str(value)) if is_column else spelled(value)
    if options.get("task") == "clustering":
        texts["target"], texts["task"] = CLUSTERS, ""
    columns.fill(options, texts)
    # A box of one line would run a name's lines together. A job takes a space for a line end.
    names = [name for pair in options.get("pairs", ()) for name in pair]
    texts.setlist("pair", [re.sub(r"[\r\n]+", " ", name) for name in names])
    for name, value in without_field(options).items():
        texts[f"other.{name}"], texts[f"keep.{name}"] = orjson.dumps(value).decode(), "on"
    return texts


def others(texts: Texts) -> dict[str, Any]:
    """The options that have no field, and travel with the form as JSON."""
    sent = {n.removeprefix("other."): texts[n] for n in texts if n.startswith("other.")}
    return validation.from_text(OPTIONS, MultiDict(sent))


def read(texts: Texts, columns: Columns) -> dict[str, Any]:
    """The options and the name, held to the request's schema."""
    if not texts.get("target"):
        raise FieldError("target", "Choose the column to predict.")
    given = {name: value for name, value in others(texts).items() if f"keep.{name}" in texts}
    for name, field in FIELDS.items():
        if "." not in name and (text := texts.get(name, "").strip()):
            given[name] = _value(field, text)
    for name in LISTS_WITH_PARTS:
        if parts := _parts(name, texts):
            given[name] = parts.get("fixed", parts)
    if texts["target"] == CLUSTERS:
        del given["target"]
        given["task"] = "clustering"
    given |= columns.read(texts) | _pairs(texts)
    try:
        return dict(OPTIONS.load(given))
    except ValidationError as error:
        raise _refusal(error.messages) from None


def _value(field: Field, text: str) -> object:
    if field.kind.endswith("column"):
        return unquote(text)
    if field.kind == "flag":
        return text != "false"
    if field.kind != "number":
        return text
    if field.name in PENALTIES and text.lower() == "auto":
        return "auto"
    try:
        return float(typed(text, whole=field.name in WHOLE))
    except ThetaError as error:
        raise FieldError(field.name, f"{field.label}: {error.detail}") from None
    except ValueError:
        raise FieldError(field.name, f"{field.label}: {text!r} is not a number.") from None


def _parts(option: str, texts: Texts) -> dict[str, Any]:
    """The object that a list's answer and the fields under it stand for."""
    answer, parent = texts.get(option, ""), FIELDS[option]
    parts: dict[str, Any] = {}
    for name, field in FIELDS.items():
        owner, *path = name.split(".")
        if owner != option or not path:
            continue
        text = texts.get(name, "").strip()
        if path[0] == answer and not text:
            raise FieldError(name, f"Fill in “{field.label}”.")
        if text and path[0] != answer and (path[0] in parent.choices or answer == "none"):
            detail = f"“{field.label}” does not go with the choice under “{parent.label}”."
            raise FieldError(name, f"{detail} Change one of them.")
        if text:
            holder = parts.setdefault(path[0], {}) if len(path) > 1 else parts
            holder[path[-1]] = _value(field, text)
    return parts


def _pairs(texts: Texts) -> dict[str, Any]:
    names = [name.strip() for name in texts.getlist("pair")]
    pairs = [list(pair) for pair in zip(names[::2], names[1::2], strict=False) if any(pair)]
    if not all(map(all, pairs)):
        raise FieldError("pairs", "A pair needs two columns.")
    return {"pairs": pairs} if pairs else {}


def _refusal(messages: Any) -> FieldError:
    path: list[str] = []
    while not isinstance(messages, str):
        if isinstance(messages, dict):
            key, messages = next(iter(messages.items()))
            path.append(str(key))
        else:
            messages = messages[0]
    name = "threshold.fixed" if path == ["threshold"] else ".".join(path)
    name = name if name in FIELDS else path[0]
    label = FIELDS[name].label if name in FIELDS else BY_COLUMN.get(name, name)
    words = messages.replace("Not a valid integer", "Must be a whole number")
    return FieldError(name, f"{label}: {words}")


def field_at_fault(error: ThetaError, texts: Texts, columns: Columns) -> str | None:
    """A field's name, or a column's. A job's refusal names the option or quotes the column."""
    if isinstance(error, FieldError):
        return error.field
    if error.remedy and error.remedy.option in FIELDS:
        return error.remedy.option
    given = {name: name.rpartition(".")[2] for name in FIELDS if texts.get(name)}
    patterns = {name: rf"(?<!')\b{word}\b" for name, word in given.items() if word != "name"}
    for name in given:
        if FIELDS[name].kind.endswith("column"):
            patterns[name] += f"|{re.escape(repr(unquote(texts[name])))}"
    patterns |= {"pairs": r"(?<!and )\bpairs?\b"} if any(texts.getlist("pair")) else {}
    places = {
        n: at.start() for n, each in patterns.items() if (at := re.search(each, error.detail))
    }
    for column in columns.rows(texts):
        if (place := error.detail.find(repr(column.name))) >= 0:
            places[f"column.{column.key}"] = place
    return min(places, key=lambda name: places[name], default=None)
