"""How a model does on later rows: drift, scores and comparisons."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from flask import Blueprint, request
from werkzeug import Response

from service.actions import (
    catalogue,
    datasets,
    drift,
    evaluation,
    models,
    monitoring,
    predictions,
    scores,
)
from service.actions.backend import Backend
from service.api import bodies, plots
from service.api.drift import plot_drift
from service.api.routing import backend, timestamp
from service.errors import InvalidInputError, NotFoundError, ThetaError
from service.pages import judging, new_rows
from service.pages.access import check_form, signed_in
from service.pages.rendering import once, paging, see, show
from service.store.records import ModelRecord
from service.store.resources import Paging
from service.table import fold

routes = Blueprint("watch", __name__)

PERIODS = {"1": "The last 24 hours", **{str(days): f"The last {days} days" for days in (7, 30, 90)}}
DAY_SECONDS = 86_400


class Outcome(NamedTuple):
    """One part of the page. If it is refused, the others are still shown."""

    found: Any = None
    error: ThetaError | None = None


@routes.get("/models/<ref>/watch")
@signed_in("write")
def overview(ref: str) -> Response:
    return _overview(ref)


@routes.post("/models/<ref>/watch")
@signed_in("write", streamed=True)
def check(ref: str) -> Response:
    """Stores a file as a dataset, and keeps the score. Looking at the result changes nothing."""
    fields = None
    try:
        with bodies.upload(backend()) as upload:
            check_form(fields := upload.fields)
            served = predictions.serve(backend(), ref)
            if not (dataset := new_rows.chosen_dataset(upload)):
                reading, ticket = new_rows.reading(upload), once(upload)
                dataset = monitoring.store_rows(
                    backend(), served, upload.path, reading, upload.filename, ticket
                ).id
        dataset = datasets.get(backend(), dataset).id
    except new_rows.REFUSALS as error:
        return _overview(ref, error, fields=fields)
    _attempt(evaluation.score, ref, dataset)  # The next page says why, if there is no score.
    return see(f"/ui/models/{ref}/watch/{dataset}")


@routes.get("/models/<ref>/watch/<dataset_id>")
@signed_in("write")
def checked(ref: str, dataset_id: str) -> Response:
    record, dataset = models.get(backend(), ref), datasets.get(backend(), dataset_id)
    columns = [column["name"] for column in dataset.description["columns"]]
    context: dict[str, Any] = {"drift": _drift(drift.of_dataset, ref, dataset.id)}
    if fold(record.outline["target"] or "") in map(fold, columns):
        by, against = request.args.get("by") or None, request.args.get("against")
        context["score"] = _attempt(evaluation.score, ref, dataset.id, by=by, save=False)
        context["rivals"] = _rivals(record)
        if against:
            context["comparison"] = _attempt(_compare, record, against, dataset.id)
    context |= {"dataset": dataset, "columns": columns, "judging": judging}
    return show("checked", ref=ref, record=record, **context)


@routes.post("/models/<ref>/scores/<score_id>/delete")
@signed_in("write")
def forget_score(ref: str, score_id: str) -> Response:
    record = models.get(backend(), ref)
    _attempt(scores.delete, record.name or record.id, score_id)  # A second click finds it gone.
    return see(f"/ui/models/{ref}/watch", note="The score was deleted.")


@routes.get("/models/<ref>/plots/drift.svg")
@signed_in("write")
def drift_plot(ref: str) -> Response:
    picture: Response = plot_drift(ref=ref, format="svg")
    return picture


@routes.get("/models/<ref>/plots/scores.svg")
@signed_in("write")
def scores_plot(ref: str) -> Response:
    picture: Response = plots.plot_scores(ref=ref, format="svg")
    return picture


def _overview(ref: str, error: ThetaError | None = None, **context: Any) -> Response:
    record = models.get(backend(), ref)
    days = asked if (asked := request.args.get("days", "")) in PERIODS else "7"
    since = time.time() - int(days) * DAY_SECONDS
    kept = scores.page(backend(), record.name or record.id, paging())
    measured_on = catalogue.datasets(backend(), [score.result["dataset"] for score in kept.items])
    context |= {
        "drift": _drift(drift.of_requests, ref, since),
        "source": {"since": timestamp(since)},
        "kept": kept,
        "titles": {dataset.id: dataset.title for dataset in measured_on},
        "stored": catalogue.datasets(backend()),
    }
    context |= {"days": days, "periods": PERIODS, "judging": judging}
    return show("watch", error, ref=ref, record=record, **context)


def _attempt(action: Callable[..., Any], *arguments: Any, **options: Any) -> Outcome:
    try:
        return Outcome(action(backend(), *arguments, **options))
    except (InvalidInputError, NotFoundError) as error:
        return Outcome(error=error)


def _drift(action: Callable[..., drift.Check], *arguments: Any) -> Outcome:
    found, error = _attempt(action, *arguments)
    return Outcome(found and found.report.to_json(), error)


def _compare(
    backend: Backend, record: ModelRecord, against: str, dataset_id: str
) -> dict[str, Any]:
    other = models.get(backend, against)
    found = evaluation.compare(backend, record.id, other.id, dataset_id)
    return found | {"sentence": judging.compared(found, record, other), "other": other}


def _rivals(record: ModelRecord) -> dict[str, str]:
    """Labels by ref: its other versions, then the latest of other names with the same target."""
    rivals, name, target = {}, record.name, record.outline["target"]
    if name:
        own = catalogue.entries(backend(), [record])[0].aliases
        for version in catalogue.versions(backend(), name):
            held = "".join(f" @{each.alias}" for each in own if each.version == version)
            if version != record.version:
                rivals[f"{name}@{version}"] = f"{name} v{version}{held}"
    for other in catalogue.newest(backend(), Paging(catalogue.MAX_CHOICES)).items:
        is_own = other.name == name if name else other.id == record.id
        if not is_own and fold(other.outline["target"] or "") == fold(target):
            rivals[other.id] = judging.title(other)
    return rivals
