"""/v1/models/{ref}/invocations: the requests that MLflow's scoring server takes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from flask import Response
from marshmallow import Schema

from service.actions import predictions as actions
from service.api import bodies, file_replies, foreign, predictions, validation
from service.api.access import needs
from service.api.routing import Routes, backend
from service.api.schemas import protocols, replies
from service.errors import InvalidInputError
from service.table import ReadOptions
from service.table.limits import check_width
from service.table.rows import Columns

routes = Routes("invocations", __name__, url_prefix="/v1/models", description="MLflow's requests.")

_STARTS_AS_OBJECT = re.compile(rb"(\xef\xbb\xbf)?\s*\{")
INVOCATION = protocols.Invocation()
JSON_OR_CSV = {"application/json": {"schema": INVOCATION}, "text/csv": {"schema": replies.TEXT}}


@routes.post("/<ref>/invocations")
@needs("predict")
@routes.doc(requestBody={"required": True, "content": JSON_OR_CSV})
@routes.response(200, replies.Predictions)
@routes.alt_response(200, schema=replies.TEXT, content_type=file_replies.CSV)
@routes.alt_response(200, schema=replies.FILE, content_type=file_replies.PARQUET)
def invoke(ref: str) -> Response:
    """Predict from a request in one of MLflow's forms"""
    served = actions.serve(backend(), ref)
    with bodies.upload(backend()) as upload:
        validation.load_text(Schema(), upload.fields)
        if not _STARTS_AS_OBJECT.match(upload.head(2**16)):
            asked = upload.path, ReadOptions(), predictions.DEFAULTS
            with actions.predict_file(backend(), served, *asked) as answers:
                return predictions.respond(served, answers)
        answers = _predict(served, foreign.loads(upload.head(foreign.MAX_BYTES + 1)))
    return predictions.respond(served, answers)


def _predict(served: actions.ServedModel, document: object) -> actions.Answers:
    given = validation.load(INVOCATION, document)
    table = _table(given, [column.name for column in served.model.wanted])
    options = predictions.options_of(None, given.get("params") or {})
    return actions.predict_rows(served, table, *options)


def _table(asked: Mapping[str, Any], features: list[str]) -> dict[str, Any] | Columns:
    if frame := asked.get("dataframe_split"):
        names = frame.get("columns", features)
        # pandas numbers the columns of a frame that was given no names.
        unnamed = names == list(range(len(features)))
        return {"columns": features if unnamed else names, "rows": frame["data"]}
    if "dataframe_records" in asked:
        return {"rows": asked["dataframe_records"]}
    rows = asked.get("instances", asked.get("inputs"))
    if isinstance(rows, dict):
        return _of_columns(rows)
    if not isinstance(rows, list):
        raise InvalidInputError("bad_table", "The instances or inputs must be a list or an object.")
    if not rows or isinstance(rows[0], dict):
        return {"rows": rows}
    if len(features) == 1:
        return Columns(features, [list(map(_scalar, rows))])
    return {"columns": features, "rows": rows}


def _of_columns(given: Mapping[str, Any]) -> Columns:
    """A column is a list of values, an [N, 1] tensor, or the one value of a single row."""
    check_width(len(given))
    columns = [list(map(_scalar, _listed(column))) for column in given.values()]
    if len(lengths := set(map(len, columns))) > 1:
        detail = f"The inputs have from {min(lengths):,} to {max(lengths):,} values."
        raise InvalidInputError("bad_table", f"{detail} Give each one value for every row.")
    return Columns(list(given), columns)


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list) else [value]


def _scalar(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value
