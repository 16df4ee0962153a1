"""The form that trains a model."""

from typing import Any

from flask import Blueprint, request
from werkzeug import Response

from service.actions import datasets, jobs
from service.api import validation
from service.api.routing import backend
from service.api.schemas import requests
from service.errors import InvalidInputError
from service.pages.access import signed_in
from service.pages.rendering import filled, see, show
from service.pages.train_form.summary import options_in_words

routes = Blueprint("training", __name__)
routes.add_app_template_global(options_in_words)

JOB = requests.JobRequest()
NO_TARGET = "none"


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
