"""Models. A key that may only predict gets the form to try one, and nothing of what it learnt."""

from flask import Blueprint, g, request
from werkzeug import Response

from service.actions import models, plots, predictions
from service.api import validation
from service.api.plots import PlotQuery, model_picture
from service.api.routing import backend
from service.errors import InvalidInputError
from service.pages import report
from service.pages.access import public_url, signed_in
from service.pages.rendering import paging, see, show
from service.pages.trial import Trial

routes = Blueprint("models", __name__)

PLOT = PlotQuery()


@routes.get("/models")
@signed_in("predict")
def index() -> Response:
    if ref := request.args.get("ref", "").strip():
        return see(f"/ui/models/{predictions.serve(backend(), ref).id}")
    if not g.key.allows("write"):
        return show("find")
    return show("models", page=models.page(backend(), paging()), headline=report.headline)


@routes.get("/models/<ref>")
@signed_in("predict")
def detail(ref: str) -> Response:
    trial = _trial(ref)
    if not g.key.allows("write"):
        return show("trial", trial=trial)
    record = models.get(backend(), trial.served.id)
    subject = plots.sound_subject(backend(), record.id)
    return show("model", trial=trial, record=record, **report.of(subject))


@routes.post("/models/<ref>")
@signed_in("predict")
def predict(ref: str) -> Response:
    trial = _trial(ref)
    try:
        answer = trial.answer(request.form, public_url())
    except InvalidInputError as error:
        return show("trial", error, trial=trial)
    return show("trial", trial=trial, answer=answer)


@routes.get("/models/<ref>/plots/<kind>.<format>")
@signed_in("write")
def plot(ref: str, kind: str, format: str) -> Response:
    return model_picture(ref, kind, format, validation.load_text(PLOT, request.args))


@routes.post("/models/<ref>/delete")
@signed_in("write")
def delete(ref: str) -> Response:
    models.delete(backend(), ref)
    return see("/ui/models")


def _trial(ref: str) -> Trial:
    return Trial(predictions.serve(backend(), ref), informed=g.key.allows("write"))
