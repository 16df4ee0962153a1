"""/v1/models/{ref}/diagnosis, /thresholds, /score, /scores and /compare"""

from typing import Any

from flask import Response

from service.actions import evaluation, scores
from service.api.routing import Routes, backend, no_content, reply, reply_page, timestamp
from service.api.schemas import replies, requests
from service.api.schemas import scores as schemas
from service.store.records.scores import ScoreRecord
from service.store.resources import Paging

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
@routes.arguments(schemas.ScoringRequest)
@routes.response(200, schemas.Scoring)
def score_model(body: dict[str, Any], ref: str) -> Response:
    """Measure a model on a dataset that holds its features and its target, and keep the score"""
    return reply(evaluation.score(backend(), ref, **body))


@routes.post("/compare")
@routes.arguments(schemas.ComparisonRequest)
@routes.response(200, schemas.Comparison)
def compare_models(body: dict[str, Any], ref: str) -> Response:
    """Measure the difference between two models' losses on the same rows, with an interval"""
    return reply(evaluation.compare(backend(), ref, **body))


@routes.get("/scores")
@routes.arguments(requests.PageQuery, location="query")
@routes.response(200, replies.page_of(schemas.KeptScore))
def list_scores(query: dict[str, Any], ref: str) -> Response:
    """List a model's kept scores, newest first; for a bare name, those of all its versions"""
    return reply_page(scores.page(backend(), ref, Paging(**query)), _render)


@routes.get("/scores/<id>")
@routes.response(200, schemas.KeptScore)
def get_score(ref: str, id: str) -> Response:
    """Get a kept score"""
    return reply(_render(scores.get(backend(), ref, id)))


@routes.delete("/scores/<id>")
@routes.response(204)
def delete_score(ref: str, id: str) -> Response:
    """Delete a kept score"""
    scores.delete(backend(), ref, id)
    return no_content()


def _render(score: ScoreRecord) -> dict[str, Any]:
    return {
        "id": score.id,
        "model": score.model_id,
        "name": score.name,
        "version": score.version,
        **score.result,
        "created_at": timestamp(score.created_at),
    }
