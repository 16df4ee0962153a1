"""Uploading a file, and training on it."""

from typing import Any

from flask import Blueprint, request
from werkzeug import Response

from service.actions import datasets, jobs
from service.api import bodies, validation
from service.api.routing import backend
from service.api.schemas import requests
from service.errors import BadRequestError, InvalidInputError, ThetaError, TooLargeError
from service.pages.access import check_form, signed_in
from service.pages.rendering import filled, paging, see, show
from service.table import ReadOptions

routes = Blueprint("datasets", __name__)

READING, JOB = requests.ReadingQuery(), requests.JobRequest()
NO_TARGET = "none"


@routes.get("/datasets")
@signed_in("write")
def index() -> Response:
    return _index()


@routes.post("/datasets")
@signed_in("write", streamed=True)
def upload() -> Response:
    try:
        with bodies.upload(backend()) as file:
            check_form(file.fields)
            reading = validation.load_text(READING, filled(file.fields, READING.fields))
            dataset = datasets.create(backend(), file.path, ReadOptions(**reading), file.filename)
    except (BadRequestError, InvalidInputError, TooLargeError) as error:
        return _index(error)
    return see(f"/ui/datasets/{dataset.id}")


@routes.get("/datasets/<id>")
@signed_in("write")
def detail(id: str) -> Response:
    return show("dataset", dataset=datasets.get(backend(), id))


@routes.post("/datasets/<id>")
@signed_in("write")
def train(id: str) -> Response:
    dataset = datasets.get(backend(), id)
    typed = validation.from_text(JOB, filled(request.form, JOB.fields))
    try:
        chosen = _columns([column["name"] for column in dataset.description["columns"]])
        typed.pop("target", None)
        options = validation.load(JOB, {**typed, **chosen, "dataset": id})
        job = jobs.submit(backend(), options.pop("dataset"), options, options.pop("name", None))
    except InvalidInputError as error:
        return show("dataset", error, dataset=dataset)
    return see(f"/ui/jobs/{job.id}")


@routes.post("/datasets/<id>/delete")
@signed_in("write")
def delete(id: str) -> Response:
    datasets.delete(backend(), id)
    return see("/ui/datasets")


def _index(error: ThetaError | None = None) -> Response:
    return show("datasets", error, page=datasets.page(backend(), paging()))


def _columns(names: list[str]) -> dict[str, Any]:
    """The form gives columns by position, since a browser would rewrite line ends in a name."""
    by_place = {str(place): name for place, name in enumerate(names)}
    target = request.form.get("target", "")
    if target != NO_TARGET and target not in by_place:
        raise InvalidInputError("invalid_option", "Choose the column to predict.")
    places = filled(request.form, ["exposure", "trials"])
    if not by_place.keys() >= set(places.values()):
        raise InvalidInputError("invalid_option", "Choose the exposure or trials from the list.")
    used = {target, *places.values(), *request.form.getlist("use")}
    unused = [name for place, name in by_place.items() if place not in used]
    aim = {"task": "clustering"} if target == NO_TARGET else {"target": by_place[target]}
    aim |= {role: by_place[place] for role, place in places.items()}
    return {**aim, "exclude": unused} if unused else aim
