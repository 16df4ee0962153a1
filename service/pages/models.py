"""Models. A key that may only predict gets the form to try one, and nothing of what it learnt."""

from typing import Any

from flask import Blueprint, g, request
from werkzeug import Response

from service.actions import models, orders, plots, predictions
from service.api import validation
from service.api.plots import PlotQuery, model_picture
from service.api.routing import backend
from service.errors import InvalidInputError
from service.pages import report, terms
from service.pages.access import public_url, signed_in
from service.pages.rendering import see, show
from service.pages.trial import Trial, short_threshold

routes = Blueprint("models", __name__)

PLOT = PlotQuery()

routes.add_app_template_filter(short_threshold)
routes.add_app_template_global(report.trait_value)
routes.add_app_template_test(report.is_wide, "wide")


@routes.get("/models/<ref>")
@signed_in("predict")
def detail(ref: str) -> Response:
    trial = _trial(ref)
    if not trial.informed:
        return show("trial", trial=trial)
    record = models.get(backend(), trial.served.id)
    subject = plots.sound_subject(backend(), record.id)
    return show(
        "model",
        trial=trial,
        record=record,
        options=orders.options_of(backend(), record.id, subject.model.options),
        standing=report.standing(subject.model, trial.served.model.threshold),
        **report.of(subject),
    )


@routes.post("/models/<ref>")
@signed_in("predict")
def predict(ref: str) -> Response:
    trial, context = _trial(ref), dict[str, Any]()
    try:
        if trial.informed and trial.served.model.curves:
            asked = trial.served.model.threshold_for(trial.threshold(request.form))
            trained = predictions.serve(backend(), trial.served.id).model
            context = {"model": trained, "standing": report.standing(trained, asked)}
        answer = trial.answer(request.form, public_url())
    except InvalidInputError as error:
        return show("trial", error, trial=trial, **context)
    return show("trial", trial=trial, answer=answer, **context)


@routes.get("/models/<ref>/terms")
@signed_in("write")
def all_terms(ref: str) -> Response:
    served = predictions.serve(backend(), ref)
    if served.model.target is None:
        return see(f"/ui/models/{served.id}")
    offset = max(request.args.get("offset", 0, type=int), 0)
    tables = terms.tables(served.model, request.args.get("q", "").strip(), offset)
    return show("terms", served=served, model=served.model, **tables)


@routes.get("/models/<ref>/plots/<kind>.<format>")
@signed_in("write")
def plot(ref: str, kind: str, format: str) -> Response:
    return model_picture(ref, kind, format, validation.load_text(PLOT, request.args))


def _trial(ref: str) -> Trial:
    version = ref.partition("@")[2]
    alias = ref if version and not version.isdigit() else None
    return Trial(predictions.serve(backend(), ref), g.key.allows("write"), alias)
