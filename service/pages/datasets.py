"""The list of datasets, and the page on which one is checked."""

from flask import Blueprint, g, request
from werkzeug import Response

from service.actions import datasets, uploads
from service.actions.models import is_name
from service.api.datasets import download_dataset
from service.api.routing import backend
from service.errors import ConflictError, InvalidInputError, NotFoundError, ThetaError
from service.pages import findings, reading
from service.pages.access import signed_in
from service.pages.rendering import paging, see, show
from service.pages.uploads import routes as upload_routes
from service.store.records import DatasetRecord

routes = Blueprint("datasets", __name__)
routes.register_blueprint(upload_routes)
routes.register_blueprint(findings.routes)

COLUMNS_PER_PAGE = 200
MAX_MODELS = 20


@routes.get("/datasets")
@signed_in("write")
def index() -> Response:
    return show("datasets", page=datasets.page(backend(), paging()))


@routes.get("/datasets/<id>")
@signed_in("write")
def detail(id: str) -> Response:
    try:
        return _check(datasets.get(backend(), id))
    except NotFoundError:
        kept = uploads.find(backend(), id, g.key.id)
        if kept and (successor := uploads.latest(kept, id)) != id:
            return see(f"/ui/datasets/{successor}")
        raise


@routes.post("/datasets/<id>/name")
@signed_in("write")
def rename(id: str) -> Response:
    name = "-".join(request.form.get("name", "").split()) or None
    try:
        if name and not is_name(name):
            raise InvalidInputError(
                "invalid_option",
                "A name has up to 64 unaccented letters, digits, points, dashes and underscores, "
                "and starts with a letter or a digit.",
            )
        dataset = datasets.rename(backend(), id, name)
    except (ConflictError, InvalidInputError) as error:
        return _check(datasets.get(backend(), id), error)
    return see(f"/ui/datasets/{dataset.id}")


@routes.get("/datasets/<id>/download")
@signed_in("write")
def download(id: str) -> Response:
    response: Response = download_dataset(id=id)
    return response


@routes.post("/datasets/<id>/delete")
@signed_in("write")
def delete(id: str) -> Response:
    try:
        datasets.delete(backend(), id)
    except NotFoundError:
        return see("/ui/datasets", note="That dataset is no longer there.")
    except ConflictError as error:
        return _check(datasets.get(backend(), id), error)
    return see("/ui/datasets", note="The dataset was deleted. Its models stay.")


def _check(dataset: DatasetRecord, error: ThetaError | None = None) -> Response:
    kept = uploads.find(backend(), dataset.id, g.key.id)
    note = (kept and kept.note(dataset.id)) or {}
    width = len(dataset.description["columns"])
    first = min(max(request.args.get("from", 0, type=int), 0), width - 1)
    return show(
        "dataset",
        error,
        dataset=dataset,
        note=note,
        sheets=reading.sheets_of(note, dataset.description),
        given=reading.fields_of(note.get("options", {})),
        places=range(first, min(first + COLUMNS_PER_PAGE, width)),
        step=COLUMNS_PER_PAGE,
        models=datasets.models_of(backend(), dataset.id, MAX_MODELS),
    )
