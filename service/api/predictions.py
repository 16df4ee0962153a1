"""/v1/models/{ref}/predict"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson
from flask import Response, g, request

from service.actions import datasets, predictions, turns
from service.actions.predictions import Answers, Batch, ServedModel
from service.api import bodies, file_replies, parsing, validation
from service.api.access import needs
from service.api.datasets import ANY_FILE
from service.api.routing import Routes, backend, dumps, reply
from service.api.schemas import replies, requests
from service.api.schemas.drift import StoredPredictionQuery, StoredPredictionRequest
from service.api.spool import Spool
from service.errors import TooLargeError, invalid_option
from service.model import PredictOptions
from service.notices import quoted
from service.table import ReadOptions
from service.table.limits import check_width
from service.table.parsed_columns import TooLargeToParseError

routes = Routes("predictions", __name__, url_prefix="/v1/models", description="Using a model.")

OPTIONS, QUERY = requests.PredictionOptions(), requests.PredictionQuery()
STORED = StoredPredictionRequest()
DEFAULTS = PredictOptions()
TABLE_KEYS = frozenset(("rows", "columns"))
ROWS_OR_DATASET = {"oneOf": [requests.PredictionRequest, StoredPredictionRequest]}
JSON_OR_FILE = {"application/json": {"schema": ROWS_OR_DATASET}, **ANY_FILE}
# A larger body is left to the file reader, which does not hold it in memory.
MAX_PARSED_BYTES = 32 * 2**20
# A file has no such limit.
MAX_JSON_VALUES = 5_000_000
# The fields of a reply that have an item for each row.
BY_ROW = ("predictions", "probabilities", "intervals", "distances", "contributions", "words")
# Enough for an id, options, and the names of all columns to keep.
MAX_NAMING_BYTES = 2**18
GZIP = b"\x1f\x8b"
_STARTS_AS_JSON = re.compile(rb"\s*[\[{]")


@routes.post("/<ref>/predict")
@needs("predict")
@routes.arguments(StoredPredictionQuery, location="query")
@routes.doc(requestBody={"required": True, "content": JSON_OR_FILE})
@routes.response(200, replies.Predictions)
@routes.alt_response(200, schema=replies.TEXT, content_type=file_replies.CSV)
@routes.alt_response(200, schema=replies.FILE, content_type=file_replies.PARQUET)
def predict(query: dict[str, Any], ref: str) -> Response:
    """Predict for the rows of a JSON table, of any file that a dataset may be, or of a dataset"""
    served = predictions.serve(backend(), ref)
    served.warm_up()
    if "dataset" in query:
        if request.content_length or "Transfer-Encoding" in request.headers:
            raise invalid_option("Give either ?dataset= or a body, not both.")
        return _answer_dataset(served, query)
    # A small JSON table never touches the disk, so it is answered even when that is full.
    small = b""
    is_plain = not (bodies.is_form() or bodies.is_compressed())
    if is_plain and 0 < (request.content_length or 0) <= bodies.MAX_JSON_BYTES:
        small = bodies.whole(backend().settings.max_upload_bytes)
    if named := _naming_a_dataset(served, small):
        return _answer_dataset(served, validation.combine(query, validation.load(STORED, named)))
    if _STARTS_AS_JSON.match(small):
        with turns.turn(len(small)):
            if response := _answer_json(served, small, query):
                return response
    with bodies.upload(backend(), small) as upload:
        given = validation.combine(query, validation.load_text(QUERY, upload.fields))
        is_new = not small or small.startswith(GZIP)
        if is_new and _STARTS_AS_JSON.match(upload.head(2**12)):
            with datasets.turn_to_read(upload.path):
                if response := _answer_json(served, _head_if_whole(upload), given):
                    return response
        return _answer_file(served, upload.path, given)


def _naming_a_dataset(served: ServedModel, body: bytes) -> dict[str, Any] | None:
    """A body such as {"dataset": id}. With a name for the id, it must not look like a row."""
    if len(body) > MAX_NAMING_BYTES or b'"dataset"' not in body:
        return None
    try:
        found = orjson.loads(body)
    except orjson.JSONDecodeError:
        return None
    if not isinstance(found, dict) or not isinstance(named := found.get("dataset"), str):
        return None
    if isinstance(found.get("rows"), list):
        raise invalid_option("Give either rows or a dataset, not both.")
    is_feature = any(column.name == "dataset" for column in served.model.wanted)
    is_name = not is_feature and found.keys() <= STORED.fields.keys()
    return found if is_name or named.startswith("dataset_") else None


def _answer_dataset(served: ServedModel, given: dict[str, Any]) -> Response:
    """It shows what a dataset holds, so it needs the scope that reading one does."""
    g.key.require("write")
    if reading := requests.READING & given.keys():
        raise invalid_option(f"A dataset has been read already. Leave out {quoted(reading)}.")
    dataset_id = given.pop("dataset")
    asked = options_of(None, given)
    with predictions.predict_dataset(backend(), served, dataset_id, *asked) as answers:
        return respond(served, answers)


def _head_if_whole(upload: bodies.Upload) -> bytes:
    """Empty if the body is too large to parse at once."""
    limit = min(MAX_PARSED_BYTES, backend().settings.max_upload_bytes)
    return body if len(body := upload.head(limit + 1)) <= limit else b""


def _answer_json(served: ServedModel, body: bytes, given: Mapping[str, Any]) -> Response | None:
    """None leaves the body to the file reader."""
    if requests.READING & given.keys() or not _STARTS_AS_JSON.match(body):
        return None
    if not parsing.is_affordable(body) or (table := json_table(body)) is None:
        return None
    try:
        answers = predictions.predict_rows(served, table, *options_of(table, given))
    except TooLargeToParseError:
        if _beside(table):
            raise
        return None
    del table
    return respond(served, answers)


def _answer_file(served: ServedModel, file: Path, given: dict[str, Any]) -> Response:
    reading = ReadOptions(**{name: given.pop(name) for name in requests.READING & given.keys()})
    asked = options_of(None, given)
    with predictions.predict_file(backend(), served, file, reading, *asked) as answers:
        return respond(served, answers)


def json_table(body: bytes) -> list[Any] | dict[str, Any] | None:
    """None for anything else, broken JSON included: the file reader says what is wrong with it."""
    if not _STARTS_AS_JSON.match(body):
        return None
    try:
        table = orjson.loads(body)
    except orjson.JSONDecodeError:
        return None
    return table if isinstance(table, list) or "rows" in table else None


def options_of(table: object, given: Mapping[str, Any]) -> tuple[PredictOptions, Sequence[str]]:
    """Those that were `given` with those beside the table's rows, and the columns to keep."""
    if beside := _beside(table):
        given = validation.combine(given, validation.load(OPTIONS, beside))
    if not given:
        return DEFAULTS, ()
    options = {name: value for name, value in given.items() if name != "keep"}
    return PredictOptions(**options), given.get("keep", ())


def _beside(table: object) -> dict[str, Any]:
    if not isinstance(table, dict) or TABLE_KEYS.issuperset(table):
        return {}
    check_width(len(table))
    if isinstance(keep := table.get("keep"), list):
        check_width(len(keep))
    return {name: value for name, value in table.items() if name not in TABLE_KEYS}


def render(served: ServedModel, batch: Batch) -> dict[str, Any]:
    document = {"model": served.id, **batch.prediction.to_json()}
    if batch.kept:
        document["kept"] = batch.kept
    return document


def respond(served: ServedModel, answers: Answers) -> Response:
    if mimetype := file_replies.accepted():
        return file_replies.respond(served, answers, mimetype)
    _check_fits((answers.rows or 0) * answers.values_per_row)
    with Spool() as spool:
        for batch in answers.batches:
            _check_fits((batch.first_row + batch.rows) * answers.values_per_row)
            document = render(served, batch)
            if batch.rows == answers.rows:
                next(answers.batches, None)  # Its end completes the notices.
                document["warnings"] = [*answers.notices, *document["warnings"]]
                return reply(document)
            for name in document.keys() & BY_ROW:
                spool.add_items(name, document[name])
            for name, cells in batch.kept.items():
                spool.add_items(("kept", name), cells)
            spool.add_warnings(batch.prediction.warnings)
        document |= {name: spool.placeholder(name) for name in document.keys() & BY_ROW}
        document["warnings"] = [*answers.notices, *spool.warnings]
        if batch.kept:
            document["kept"] = {name: spool.placeholder(("kept", name)) for name in batch.kept}
        return spool.respond(spool.fill(dumps(document)), "application/json")


def _check_fits(values: int) -> None:
    if values > MAX_JSON_VALUES:
        raise TooLargeError(
            "too_large",
            f"A JSON reply holds at most {MAX_JSON_VALUES:,} values. "
            "Send the header 'Accept: text/csv', which has no such limit.",
        )
