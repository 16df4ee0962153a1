"""A job's options in plain words."""

from collections.abc import Mapping
from typing import Any

from service.pages.train_form.fields import BY_COLUMN, FIELDS, flattened, spelled, without_field

MAX_LISTED = 30
OTHERS = {"initial_theta": "Starting coefficients"}


def options_in_words(options: Mapping[str, Any] | None) -> list[tuple[str, str]]:
    """A label and a text for each. Those of an imported model may be of any shape."""
    options = options or {}
    flat = flattened(options)
    said = [(f.label, _answer(name, flat[name])) for name, f in FIELDS.items() if name in flat]
    said += [(label, _by_column(options[n])) for n, label in BY_COLUMN.items() if options.get(n)]
    others = without_field(options).items()
    return said + [(OTHERS.get(name, name), _listed(value)) for name, value in others]


def _answer(name: str, value: object) -> str:
    field, text = FIELDS[name], spelled(value)
    if name == "task" and value == "clustering":
        return "clusters, with no column to predict"
    if field.kind in ("choice", "flag"):
        return field.choices.get(text, field.blank)
    return "the best on unseen rows" if field.kind == "number" and text == "auto" else text


def _by_column(value: object) -> str:
    if isinstance(value, Mapping):
        return _listed([f"{name}: {spelled(each)}" for name, each in value.items()])
    if isinstance(value, list):
        value = [" × ".join(map(str, each)) if isinstance(each, list) else each for each in value]
    return _listed(value)


def _listed(value: object) -> str:
    if not isinstance(value, list):
        return spelled(value)
    rest = f" and {len(value) - MAX_LISTED:,} more" if len(value) > MAX_LISTED else ""
    return ", ".join(map(_listed, value[:MAX_LISTED])) + rest
