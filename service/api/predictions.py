"""/v1/models/{ref}/predict"""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson
from flask import Response, request

from service.actions import predictions
from service.actions.predictions import Batch, ServedModel
from service.api import bodies, spreadsheet, validation
from service.api.access import needs
from service.api.datasets import ANY_FILE
from service.api.routing import Routes, backend, prefers, reply
from service.api.schemas import replies, requests
from service.errors import TooLargeError
from service.model import Prediction, PredictOptions
from service.notices import Notice
from service.table import ReadOptions

routes = Routes("predictions", __name__, url_prefix="/v1/models", description="Using a model.")

OPTIONS, QUERY = requests.PredictionOptions(), requests.PredictionQuery()
DEFAULTS = PredictOptions()
TABLE_KEYS = frozenset(("rows", "columns"))
JSON_OR_FILE = {"application/json": {"schema": requests.PredictionRequest}, **ANY_FILE}
# A larger body is left to the file reader, which does not hold it in memory.
MOST_PARSED_BYTES = 32 * 2**20
# A JSON reply is built in memory. CSV has no such limit.
MOST_JSON_VALUES = 5_000_000
_STARTS_AS_JSON = re.compile(rb"\s*[\[{]")


@routes.post("/<ref>/predict")
@needs("predict")
@routes.arguments(QUERY, location="query")
@routes.doc(requestBody={"required": True, "content": JSON_OR_FILE})
@routes.response(200, replies.Predictions)
@routes.alt_response(200, schema=replies.TEXT, content_type="text/csv")
def predict(query: dict[str, Any], ref: str) -> Response:
    """Predict for the rows of a JSON table, or of any file that a dataset may be"""
    served = predictions.serve(backend(), ref)
    # A small JSON table never touches the disk, so it is answered even when that is full.
    small = b""
    if not bodies.is_form() and 0 < (request.content_length or 0) <= bodies.MOST_JSON_BYTES:
        small = b"".join(bodies.pieces(backend().settings.max_upload_bytes))
    if response := _answer_json(served, small, query):
        return response
    with bodies.upload(backend(), small) as upload:
        given = validation.combine(query, validation.load_text(QUERY, upload.fields))
        may_be_json = not small and upload.path.stat().st_size <= MOST_PARSED_BYTES
        if may_be_json and (response := _answer_json(served, upload.path.read_bytes(), given)):
            return response
        return _answer_file(served, upload.path, given)


def _answer_json(served: ServedModel, body: bytes, given: Mapping[str, Any]) -> Response | None:
    if requests.READING & given.keys() or (table := json_table(body)) is None:
        return None
    return respond(served, [predict_json(served, table, given)])


def _answer_file(served: ServedModel, file: Path, given: dict[str, Any]) -> Response:
    reading = ReadOptions(**{name: given.pop(name) for name in requests.READING & given.keys()})
    with predictions.predict_file(backend(), served, file, reading, *_split(given)) as answers:
        return respond(served, *answers)


def json_table(body: bytes) -> list[Any] | dict[str, Any] | None:
    """None for anything else, broken JSON included: the file reader says what is wrong with it."""
    if not _STARTS_AS_JSON.match(body):
        return None
    try:
        table = orjson.loads(body)
    except orjson.JSONDecodeError:
        return None
    return table if isinstance(table, list) or "rows" in table else None


def predict_json(
    served: ServedModel, table: list[Any] | dict[str, Any], given: Mapping[str, Any]
) -> Batch:
    if isinstance(table, dict) and not TABLE_KEYS.issuperset(table):
        beside = {name: value for name, value in table.items() if name not in TABLE_KEYS}
        given = validation.combine(given, validation.load(OPTIONS, beside))
    if not given:
        return predictions.predict_table(served, table, DEFAULTS)
    return predictions.predict_table(served, table, *_split(given))


def render(served: ServedModel, batch: Batch) -> dict[str, Any]:
    document = {"model": served.id, **batch.prediction.to_json()}
    if batch.kept:
        document["kept"] = batch.kept
    return document


def _split(given: Mapping[str, Any]) -> tuple[PredictOptions, Sequence[str]]:
    options = {name: value for name, value in given.items() if name != "keep"}
    return PredictOptions(**options), given.get("keep", ())


def respond(
    served: ServedModel, batches: Iterable[Batch], notices: Sequence[Notice] = ()
) -> Response:
    if prefers("text/csv"):
        return spreadsheet.respond(served, batches, notices)
    document = render(served, _join(served, batches))
    return reply(document | {"warnings": [*notices, *document["warnings"]]})


def _join(served: ServedModel, batches: Iterable[Batch]) -> Batch:
    parts: list[Prediction] = []
    kept: dict[str, list[str | None]] = {}
    rows = 0
    for batch in batches:
        _check_fits(served, batch, rows := rows + batch.rows)
        parts.append(batch.prediction)
        for name, cells in batch.kept.items():
            kept.setdefault(name, []).extend(cells)
    return Batch(0, rows, Prediction.join(parts), kept)


def _check_fits(served: ServedModel, batch: Batch, rows: int) -> None:
    explained = len(served.model.wanted) if batch.prediction.explanation else 0
    width = len(batch.kept) + (1 + explained) * max(1, len(served.model.classes or ()))
    if rows * width > MOST_JSON_VALUES:
        raise TooLargeError(
            "too_large",
            f"A JSON reply holds at most {MOST_JSON_VALUES:,} values. "
            "Send the header 'Accept: text/csv', which has no such limit.",
        )
