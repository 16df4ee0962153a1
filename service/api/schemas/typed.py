"""JSON schemas for replies, from the types that define a model."""

from typing import Any, get_type_hints

import msgspec
from marshmallow.fields import Raw

from service.model.document import FORMAT
from service.model.model import Model

NUMBERS = {"type": "array", "items": {"type": "number"}}
TABLE = {"anyOf": [NUMBERS, {"type": "array", "items": NUMBERS}]}
# By name, what the schemas made so far refer to.
COMPONENTS: dict[str, Any] = {}


def schema_of(hint: Any) -> dict[str, Any]:
    [schema], parts = msgspec.json.schema_components(
        [hint], schema_hook=lambda _: dict(TABLE), ref_template="#/components/schemas/{name}"
    )
    COMPONENTS.update(parts)
    return schema


class Typed(Raw):
    """A field of a reply that has this type."""

    def __init__(self, hint: Any, required: bool = True) -> None:
        super().__init__(required=required)
        self.schema = schema_of(hint)


def field_of(owner: type, name: str, required: bool = True) -> Typed:
    return Typed(get_type_hints(owner, include_extras=True)[name], required)


def _document() -> dict[str, Any]:
    schema_of(Model)
    fields = COMPONENTS.pop("Model")
    COMPONENTS["ModelDocument"] = fields | {
        "title": "ModelDocument",
        "description": "A model, as `/export?format=json` gives it. Earlier formats import too.",
        "properties": {"format": {"const": FORMAT}, **fields["properties"]},
        "required": ["format", *fields["required"]],
    }
    return {"$ref": "#/components/schemas/ModelDocument"}


DOCUMENT = _document()
