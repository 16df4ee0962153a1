"""Uploading a file, and checking how it was read."""

from flask import Blueprint
from werkzeug import Response

from service.actions import datasets
from service.api import bodies, validation
from service.api.routing import backend
from service.api.schemas import requests
from service.errors import BadRequestError, InvalidInputError, ThetaError, TooLargeError
from service.pages.access import check_form, signed_in
from service.pages.rendering import filled, paging, see, show
from service.table import ReadOptions

routes = Blueprint("datasets", __name__)

READING = requests.ReadingQuery()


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


@routes.post("/datasets/<id>/delete")
@signed_in("write")
def delete(id: str) -> Response:
    datasets.delete(backend(), id)
    return see("/ui/datasets")


def _index(error: ThetaError | None = None) -> Response:
    return show("datasets", error, page=datasets.page(backend(), paging()))
