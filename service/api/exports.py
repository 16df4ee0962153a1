"""/v1/models/{ref}/export, and the POST to /v1/models that imports one."""

import hashlib
from typing import Any

import numpy as np
from flask import Response, request
from marshmallow import Schema, ValidationError, validates_schema

from service import export
from service.actions import imports, predictions, versions
from service.actions.retries import Ticket
from service.api import bodies, idempotency, models, parsing, validation
from service.api.access import needs
from service.api.routing import Routes, backend, dumps, reply
from service.api.schemas import replies, requests
from service.api.schemas.fields import choice, names, text
from service.api.schemas.typed import DOCUMENT
from service.api.spool import in_pieces
from service.model import Model
from service.model.document import parse, require, to_document
from service.model.importing import read_document

routes = Routes("exports", __name__, url_prefix="/v1/models", description="Moving a model.")

MAX_MODEL_BYTES = 128 * 2**20
MIMETYPES = {"json": "application/json", "sql": "text/plain", "onnx": "application/octet-stream"}


class ExportQuery(Schema):
    format = choice(tuple(MIMETYPES), "Default: `json`.")
    table = text("For SQL: the table or view to select from.")
    schema = text("For SQL: the table's schema.")
    dialect = choice(tuple(export.DIALECTS), "For SQL. Default: `sqlite`.")
    keep = names("For SQL: columns to select beside the prediction, such as an id.")

    @validates_schema
    def check_format(self, given: dict[str, Any], **_: Any) -> None:
        if given.get("format") == "sql" and "table" not in given:
            raise ValidationError("SQL needs the name of the table to select from.", "table")
        if given.get("format") != "sql" and (stray := given.keys() - {"format"}):
            raise ValidationError("It applies only to format=sql.", min(stray))


class ImportQuery(Schema):
    name = requests.model_name("The model becomes the next version under this name.")


@routes.get("/<ref>/export")
@needs("write")
@routes.arguments(ExportQuery, location="query")
@routes.response(200, DOCUMENT)
@routes.alt_response(200, schema=replies.TEXT, content_type=MIMETYPES["sql"])
@routes.alt_response(200, schema=replies.FILE, content_type=MIMETYPES["onnx"])
def export_model(query: dict[str, Any], ref: str) -> Response:
    """Export a model with its whole feature plan, as JSON, SQL or ONNX"""
    served, form = predictions.serve(backend(), ref), query.pop("format", "json")
    if form == "sql":
        body = export.to_sql(served.model, **{"dialect": "sqlite", **query}).encode()
    else:
        body = export.to_onnx(served.model) if form == "onnx" else _as_json(served.model)
    response = in_pieces(
        Response(body, mimetype=MIMETYPES[form], headers={"Theta-Model": served.id})
    )
    stem = f"{served.name}-{served.version}" if served.name else served.id
    response.headers.set("Content-Disposition", "attachment", filename=f"{stem}.{form}")
    return response


@routes.post("")
@needs("write")
@routes.arguments(ImportQuery, location="query")
@routes.doc(requestBody={"required": True, "content": {MIMETYPES["json"]: {"schema": DOCUMENT}}})
@routes.doc(parameters=[idempotency.PARAMETER])
@routes.response(201, replies.Model)
def import_model(query: dict[str, Any]) -> Response:
    """Import a model that was exported as JSON"""
    model, query, ticket = _read_model(query)
    model = versions.with_changes(backend(), model, query.get("name"))
    record = imports.import_model(backend(), model, query.get("name"), ticket)
    return reply(models.render(record, model), 201, f"/v1/models/{record.id}")


def _read_model(query: dict[str, Any]) -> tuple[Model, dict[str, Any], Ticket | None]:
    """Apart, so that the body and its parsed form are freed before the model is stored."""
    imports.make_room(backend(), request.content_length or 0)
    body = bodies.whole(MAX_MODEL_BYTES)
    require(parsing.is_affordable_model(body), "", "have fewer values, to fit in memory")
    with bodies.expecting_json():
        document = parse(body)
    del body
    if "name" in document:
        beside = validation.load(ImportQuery(), {"name": document.pop("name")})
        query = validation.combine(query, beside)
    model = read_document(document)
    fields = {name: _digested(value) for name, value in to_document(model).items()}
    return model, query, idempotency.ticket([query, fields])


def _digested(value: object) -> object:
    return hashlib.sha256(value.data).hexdigest() if isinstance(value, np.ndarray) else value


def _as_json(model: Model) -> bytes:
    return dumps(to_document(model))
