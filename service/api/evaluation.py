"""/v1/models/{ref}/diagnosis, /thresholds and /score"""

from typing import Any

from flask import Response

from service.actions import evaluation
from service.api.routing import Routes, backend, reply
from service.api.schemas import replies, requests

routes = Routes(
    "evaluation",
    __name__,
    url_prefix="/v1/models/<ref>",
    scope="write",
    description="How good a model is.",
)


@routes.get("/diagnosis")
@routes.response(200, replies.Diagnosis)
def get_diagnosis(ref: str) -> Response:
    """Get a verdict on under- and overfitting, with advice and a learning curve"""
    return reply(evaluation.diagnosis(backend(), ref))


@routes.get("/thresholds")
@routes.response(200, replies.Curves)
def get_thresholds(ref: str) -> Response:
    """Get precision and recall by threshold, and the ROC and calibration curves"""
    return reply(evaluation.thresholds(backend(), ref))


@routes.post("/score")
@routes.arguments(requests.ScoreRequest)
@routes.response(200, replies.Score)
def score_model(body: dict[str, Any], ref: str) -> Response:
    """Measure a model on a dataset that holds its features and its target"""
    return reply(evaluation.score(backend(), ref, body["dataset"], body.get("threshold")))
