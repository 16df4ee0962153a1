"""/v2: the Open Inference Protocol, with its extension for binary tensors."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from difflib import get_close_matches
from importlib import metadata
from itertools import islice
from typing import Any

import orjson
from flask import Response, request

from service.actions import models, predictions, status
from service.actions.predictions import Answers, ServedModel
from service.api import bodies, foreign, problems, tensor_replies, tensors, validation
from service.api.access import needs, public
from service.api.routing import Routes, backend, dumps, reply
from service.api.schemas import protocols, replies
from service.api.tensor_replies import BINARY, JSON_LENGTH
from service.errors import BadRequestError, InvalidInputError
from service.export.tensors import outputs
from service.model import PredictOptions
from service.notices import quoted
from service.store.resources import Paging

routes = Routes("inference", __name__, description="The Open Inference Protocol, version 2.")

MAX_VERSIONS = 100
MAX_PARAMETERS = 100
REQUEST = protocols.InferenceRequest()
JSON_OR_BINARY = {"application/json": {"schema": REQUEST}, BINARY: {"schema": replies.FILE}}
ERROR = {"application/json": {"schema": protocols.InferenceError}}

may_fail = routes.doc(responses={"default": {"description": "What went wrong.", "content": ERROR}})


def of_model[View: Callable[..., Any]](method: str, suffix: str = "") -> Callable[[View], View]:
    """Routes to a view with a version, and without."""

    def declare(view: View) -> View:
        for model in ("/v2/models/<name>", "/v2/models/<name>/versions/<version>"):
            routes.route(model + suffix, methods=[method])(view)
        return view

    return declare


@routes.get("/v2/health/live")
@public
@routes.response(200, protocols.Live)
@may_fail
def check_live() -> Response:
    """Check that the process answers"""
    return reply({"live": True})


@routes.get("/v2/health/ready")
@public
@routes.response(200, protocols.Ready)
@may_fail
def check_ready() -> Response:
    """Check that the database answers too"""
    status.check_ready(backend())
    return reply({"ready": True})


@routes.get("/v2")
@needs("predict")
@routes.response(200, protocols.ServerMetadata)
@may_fail
def describe_server() -> Response:
    """Get the server's name, version and extensions"""
    version = metadata.version("theta-service")
    return reply({"name": "theta", "version": version, "extensions": ["binary_tensor_data"]})


@of_model("GET")
@needs("predict")
@routes.response(200, protocols.ModelMetadata)
@may_fail
def describe_model(name: str, version: str | None = None) -> Response:
    """Get a model's inputs, outputs and versions"""
    served = _serve(name, version)
    kinds = {c.name: "FP64" if c.type == "number" else "BYTES" for c in served.model.wanted}
    return reply(
        {
            "name": served.name or served.id,
            "versions": _versions(served.name) if served.name else [],
            "platform": "theta",
            "inputs": [
                {"name": n, "datatype": kind, "shape": [-1, 1]} for n, kind in kinds.items()
            ],
            "outputs": [
                {"name": output, "datatype": tensors.datatype(dtype), "shape": [-1, *shape]}
                for output, (dtype, shape) in outputs(served.model).items()
            ],
        }
    )


@of_model("GET", "/ready")
@needs("predict")
@routes.response(200, protocols.Ready)
@may_fail
def check_model(name: str, version: str | None = None) -> Response:
    """Check that a model exists, and load it"""
    served = _serve(name, version)
    return reply({"name": served.name or served.id, "ready": True})


@of_model("POST", "/infer")
@needs("predict")
@routes.doc(requestBody={"required": True, "content": JSON_OR_BINARY})
@routes.response(200, protocols.InferenceReply)
@routes.alt_response(200, schema=replies.FILE, content_type=BINARY)
@may_fail
def infer(name: str, version: str | None = None) -> Response:
    """Predict from a tensor for each feature"""
    served = _serve(name, version)
    asked, answers = _predict(served)
    return tensor_replies.respond(served, asked, answers)


def _predict(served: ServedModel) -> tuple[dict[str, Any], Answers]:
    """The request without its inputs, which are freed before the reply is made."""
    asked, binary = _request()
    given = asked.get("parameters") or {}
    options = PredictOptions(**{k: v for k, v in given.items() if hasattr(PredictOptions, k)})
    tensors.check_size(asked["inputs"][0]["shape"][0] * served.values_per_row(options))
    features = [column.name for column in served.model.wanted]
    table = tensors.to_table(asked.pop("inputs"), binary, features)
    return asked, predictions.predict_rows(served, table, options)


@routes.after_app_request
def reshape_problem(response: Response) -> Response:
    """For the whole application, since an unknown path belongs to no group of routes."""
    if response.mimetype == problems.MIMETYPE and f"{request.path}/".startswith("/v2/"):
        problem = orjson.loads(response.data)
        response.data = dumps({"error": problem["detail"], "code": problem["code"]})
        response.content_type = "application/json"
        response.status_code = 400 if response.status_code == 422 else response.status_code
    return response


def _serve(name: str, version: str | None) -> ServedModel:
    return predictions.serve(backend(), f"{name}@{version}" if version else name)


def _versions(name: str) -> list[str]:
    newest = models.page(backend(), Paging(MAX_VERSIONS), name=name).items
    return [str(record.version) for record in reversed(newest)]


def _request() -> tuple[dict[str, Any], bytes]:
    """The JSON, and the bytes after it."""
    if request.args:
        detail = f"Options go in the body's parameters. Remove {quoted(request.args)}."
        raise InvalidInputError("invalid_option", detail)
    body = bodies.whole(foreign.MAX_BYTES)
    length = request.headers.get(JSON_LENGTH, -1, int) if JSON_LENGTH in request.headers else None
    if length is not None and not 0 <= length <= len(body):
        detail = f"{JSON_LENGTH} must be a number of bytes up to the body's {len(body):,}."
        raise BadRequestError("bad_tensor", detail)
    header = body[:length]
    asked = validation.load(REQUEST, document := foreign.loads(header))
    _refuse_misspellings(document.get("parameters") or {})
    return asked, body[len(header) :]


def _refuse_misspellings(parameters: Iterable[str]) -> None:
    """Other servers' parameters are ignored, but to ignore `treshold` would give wrong answers."""
    known = [field.name for field in fields(PredictOptions)]
    for name in islice(parameters, MAX_PARAMETERS):
        if name not in known and (near := get_close_matches(name[:100].lower(), known, 1, 0.8)):
            detail = f"There is no parameter {name[:100]!r}. Did you mean {near[0]!r}?"
            raise InvalidInputError("invalid_option", detail)
