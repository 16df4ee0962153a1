"""Uploading a file, answering what it leaves open, and reading it again."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from flask import Blueprint, g, request
from werkzeug import Response

from service.actions import datasets, uploads
from service.actions.uploads import UploadGoneError
from service.api import bodies
from service.api.routing import backend
from service.errors import (
    BadRequestError,
    BusyError,
    InvalidInputError,
    NotFoundError,
    ThetaError,
    TooLargeError,
)
from service.pages import reading
from service.pages.access import check_form, signed_in
from service.pages.rendering import once, see, show
from service.store.records import Document
from service.store.uploads import QUESTION, KeptUpload
from service.table import ReadOptions

routes = Blueprint("uploads", __name__)
routes.add_app_template_filter(reading.answers)

REFUSALS = (BadRequestError, InvalidInputError, TooLargeError)
# No option would help these.
UNREADABLE = ("empty_file", "bad_file")


@routes.post("/datasets")
@signed_in("write", streamed=True)
def upload() -> Response:
    fields: Mapping[str, str] = {}
    try:
        with bodies.upload(backend()) as file:
            check_form(fields := file.fields)
            return _read_first(file)
    except REFUSALS as error:
        return _start_over(error, fields)


def _read_first(file: bodies.Upload) -> Response:
    keep = partial(uploads.keep, backend(), file.path, g.key.id, file.filename)
    options: Document = {}
    try:
        options = reading.options_in(file.fields)
        given = ReadOptions(**options)
        dataset = datasets.create(backend(), file.path, given, file.filename, once(file))
    except (InvalidInputError, BusyError) as error:
        fields = reading.fields_of(options) or _reading_fields(file.fields)
        if error.code in UNREADABLE or not (kept := keep(QUESTION, _question(error, fields, {}))):
            raise
        return see(f"/ui/uploads/{kept.id}")
    if not uploads.find(backend(), dataset.id, g.key.id):
        keep(dataset.id, {"options": options, "sheets": []})
    return see(f"/ui/datasets/{dataset.id}")


@routes.get("/uploads/<id>")
@signed_in("write")
def question(id: str) -> Response:
    if not (kept := uploads.find(backend(), id, g.key.id)):
        return _start_over(UploadGoneError.now(), {})
    if not (asked := kept.note(QUESTION)):
        return _see_outcome(kept)
    options = [remedy["option"] for remedy in asked["error"]["remedies"]]
    return show("question", kept=kept, asked=asked, options=options, questions=reading.QUESTIONS)


@routes.post("/uploads/<id>")
@signed_in("write")
def answer(id: str) -> Response:
    if not (kept := uploads.find(backend(), id, g.key.id)):
        return _gone()
    asked = kept.note(QUESTION) or {}
    try:
        options = reading.options_in(request.form)
    except InvalidInputError as error:
        return _ask(kept, error, _reading_fields(request.form), asked)
    return _read_again(kept, options, asked)


@routes.post("/datasets/<id>/read")
@signed_in("write")
def change(id: str) -> Response:
    if not ((kept := uploads.find(backend(), id, g.key.id)) and (note := kept.note(id))):
        return _gone()
    state = note | {"earlier": id}
    try:
        description = datasets.get(backend(), id).description
        state["sheets"] = reading.sheets_of(note, description)
        all_names = partial(uploads.column_names, backend(), kept)
        options = reading.edited(request.form, note["options"], description, all_names)
    except UploadGoneError:
        return _gone()
    except NotFoundError:  # A second click, after the first has replaced it.
        return _see_outcome(kept)
    except InvalidInputError as error:
        return _ask(kept, error, _reading_fields(request.form), state)
    if options == note["options"]:
        return see(f"/ui/datasets/{id}", note="Nothing was changed.")
    return _read_again(kept, options, state)


def _read_again(kept: KeptUpload, options: Document, state: Document) -> Response:
    """`state` has the workbook's `sheets` and the `earlier` dataset, where there are any."""
    note = {"options": options, "sheets": state.get("sheets", [])}
    try:
        dataset, stays = uploads.read_again(backend(), kept, note, state.get("earlier"), once())
    except UploadGoneError:
        return _gone()
    except (*REFUSALS, BusyError) as error:
        return _ask(kept, error, reading.fields_of(options), state)
    said = "The file was read again." if state.get("earlier") else None
    if stays:
        said = "This is a new dataset. The earlier one stays, since it has been used or named."
    return see(f"/ui/datasets/{dataset.id}", note=said)


def _question(error: ThetaError, fields: Mapping[str, str], state: Document) -> dict[str, Any]:
    refusal = error.to_json() | {"cause": error.cause}
    sheets = state.get("sheets") or reading.sheets_in([refusal])
    return {"error": refusal, "fields": fields, "sheets": sheets, "earlier": state.get("earlier")}


def _ask(
    kept: KeptUpload, error: ThetaError, fields: Mapping[str, str], state: Document
) -> Response:
    with suppress(FileNotFoundError):
        kept.write(QUESTION, _question(error, fields, state))
    return see(f"/ui/uploads/{kept.id}")


def _see_outcome(kept: KeptUpload) -> Response:
    newest = kept.newest_dataset()
    return see(f"/ui/datasets/{newest}" if newest else "/ui/datasets")


def _gone() -> Response:
    """The options, with the answer just given, wait for the file to be chosen again."""
    fields = _reading_fields(request.form)
    with suppress(InvalidInputError):
        fields = reading.fields_of(reading.options_in(request.form))
    return _start_over(UploadGoneError.now(), fields)


def _start_over(error: ThetaError, fields: Mapping[str, str]) -> Response:
    return show("upload", error, given=_reading_fields(fields))


def _reading_fields(fields: Mapping[str, str]) -> dict[str, str]:
    return {name: fields[name] for name in reading.READING.fields if fields.get(name)}
