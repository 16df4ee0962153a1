"""Using a model: a table in and the same table out with its predictions, or the model as a file."""

import os
from contextlib import AbstractContextManager
from pathlib import Path, PurePath
from typing import Any

from flask import Blueprint, g, request, send_file
from werkzeug import Response
from werkzeug.datastructures import ImmutableMultiDict

from service import lazy
from service.actions import catalogue, datasets, downloads, models, predictions
from service.actions.predictions import Answers, ServedModel
from service.api import bodies, exports, validation
from service.api.routing import backend
from service.api.schemas import requests
from service.errors import InvalidInputError, NotFoundError, ThetaError, TooLargeError
from service.model import PredictOptions
from service.pages import new_rows
from service.pages.access import check_form, signed_in
from service.pages.rendering import filled, show
from service.pages.scored_file import ScoredFile
from service.table import ReadOptions

routes = Blueprint("use", __name__)

OPTIONS = requests.PredictionOptions()
EXPORT_OPTIONS = tuple(exports.ExportQuery().fields)


@routes.get("/models/<ref>/use")
@signed_in("predict")
def form(ref: str) -> Response:
    return _page(ref)


@routes.post("/models/<ref>/use")
@signed_in("predict", streamed=True)
def score(ref: str) -> Response:
    scored, fields = ScoredFile(), None
    try:
        with bodies.upload(backend()) as upload:
            check_form(fields := upload.fields)
            title, answering = _answering(predictions.serve(backend(), ref), upload)
            with answering as answers:
                scored.write(answers, path := upload.path.with_name("scored"))
            if not scored.rows:
                raise InvalidInputError("no_rows", "The table has no rows to predict for.")
            token = downloads.keep(backend(), g.key.id, path)
    except new_rows.REFUSALS as error:
        return _page(ref, error, fields=fields)
    filename = f"{PurePath(title).stem[:100]}-scored.csv"
    return _page(ref, fields=fields, scored=scored, token=token, filename=filename)


@routes.get("/models/<ref>/scored/<token>")
@signed_in("predict")
def download(ref: str, token: str) -> Response:
    try:
        file = downloads.fetch(backend(), g.key.id, token)
    except NotFoundError as error:
        return _page(ref, error)
    stem = "".join(filter(str.isprintable, request.args.get("name", ""))).removesuffix(".csv")
    name = f"{stem[:120] or 'scored'}.csv"
    response = send_file(file, "text/csv", as_attachment=True, download_name=name)
    response.content_length = os.fstat(file.fileno()).st_size
    response.headers["Cache-Control"] = "no-store"
    return response


@routes.get("/models/<ref>/export")
@signed_in("write")
def export(ref: str) -> Response:
    request.args = ImmutableMultiDict(filled(request.args, EXPORT_OPTIONS))
    try:
        exported: Response = exports.export_model(ref=ref)
    except (InvalidInputError, TooLargeError) as error:
        return _page(ref, error, exporting=True)
    return exported


def _answering(
    served: ServedModel, upload: bodies.Upload
) -> tuple[str, AbstractContextManager[Answers]]:
    """The table's title, and its predictions."""
    fields, keeps = upload.fields, "keep" in upload.fields
    given = validation.load_text(OPTIONS, filled(fields, ("explain", "interval")))
    options = PredictOptions(new_rows.threshold(fields.get("threshold", "")), **given)
    if stored := new_rows.chosen_dataset(upload):
        g.key.require("write")
        dataset = datasets.get(backend(), stored)
        keep = [column["name"] for column in dataset.description["columns"] if keeps]
        title = dataset.name or dataset.filename or "dataset"
        return title, predictions.predict_dataset(backend(), served, dataset.id, options, keep)
    reading = ReadOptions(**new_rows.reading(upload))
    keep = _names_in(upload.path, served, reading) if keeps else []
    answers = predictions.predict_file(backend(), served, upload.path, reading, options, keep)
    return upload.filename or "table", answers


def _names_in(file: Path, served: ServedModel, reading: ReadOptions) -> list[str]:
    with lazy.importing:
        from service.table.kept_names import names_in

    model, limit = served.model, backend().settings.max_upload_bytes
    with datasets.turn_to_read(file):
        return names_in(file, model.wanted, reading, limit, model.encoding)


def _page(ref: str, error: ThetaError | None = None, **context: Any) -> Response:
    served = predictions.serve(backend(), ref)
    stored = catalogue.datasets(backend()) if g.key.allows("write") else ()
    record = models.get(backend(), served.id)
    return show("use", error, ref=ref, record=record, model=served.model, stored=stored, **context)
