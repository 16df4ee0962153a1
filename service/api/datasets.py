"""/v1/datasets"""

from contextlib import ExitStack
from typing import Any

from flask import Response
from werkzeug.wsgi import FileWrapper

from service import lazy
from service.actions import datasets
from service.api import bodies, idempotency, validation
from service.api.file_replies import CSV, PARQUET, accepted
from service.api.routing import Routes, backend, no_content, reply, reply_page, timestamp
from service.api.schemas import replies, requests
from service.api.spool import PIECE_BYTES, scratch_file
from service.store.records import DatasetRecord
from service.store.resources import Paging
from service.table import ReadOptions

routes = Routes(
    "datasets",
    __name__,
    url_prefix="/v1/datasets",
    scope="write",
    description="Tables to learn from. A dataset's name can stand for its `id`.",
)

UPLOAD, CHANGE = requests.UploadQuery(), requests.DatasetChange()
ANY_FILE = {
    "multipart/form-data": {"schema": requests.FileForm},
    "application/octet-stream": {"schema": replies.FILE},
    "text/csv": {"schema": replies.TEXT},
}


def render(dataset: DatasetRecord) -> dict[str, Any]:
    created_at = timestamp(dataset.created_at)
    own = {"id": dataset.id, "name": dataset.name, "created_at": created_at}
    return own | {"filename": dataset.filename} | dataset.description


@routes.post("")
@routes.arguments(UPLOAD, location="query")
@routes.doc(requestBody={"required": True, "content": ANY_FILE}, parameters=[idempotency.PARAMETER])
@routes.response(201, replies.Dataset)
def create_dataset(query: dict[str, Any]) -> Response:
    """Upload a table: CSV, JSON, JSON Lines, Parquet, xlsx or ods, plain, gzipped or in a zip"""
    with bodies.upload(backend()) as upload:
        beside = validation.load_text(UPLOAD, upload.fields)
        given = validation.combine(query, beside)
        ticket = idempotency.ticket(given, upload.path)
        name, reading = given.pop("name", None), ReadOptions(**given)
        dataset = datasets.create(backend(), upload.path, reading, upload.filename, ticket, name)
    return reply(render(dataset), 201, f"/v1/datasets/{dataset.id}")


@routes.get("")
@routes.arguments(requests.DatasetsQuery, location="query")
@routes.response(200, replies.page_of(replies.Dataset))
def list_datasets(query: dict[str, Any]) -> Response:
    """List datasets, newest first"""
    only = {"name": query.pop("name")} if "name" in query else {}
    return reply_page(datasets.page(backend(), Paging(**query), **only), render)


@routes.get("/<id>")
@routes.response(200, replies.Dataset)
def get_dataset(id: str) -> Response:
    """Get a dataset's columns, how it was read, and its first rows"""
    return reply(render(datasets.get(backend(), id)))


@routes.patch("/<id>")
@routes.doc(requestBody={"required": True, "content": {"application/json": {"schema": CHANGE}}})
@routes.response(200, replies.Dataset)
def rename_dataset(id: str) -> Response:
    """Give a dataset a name, or take it away"""
    change = validation.load(CHANGE, bodies.json_body())
    return reply(render(datasets.rename(backend(), id, change["name"])))


@routes.get("/<id>/download")
@routes.arguments(requests.DownloadQuery, location="query")
@routes.response(200, replies.TEXT, content_type=CSV)
@routes.alt_response(200, schema=replies.FILE, content_type=PARQUET)
def download_dataset(query: dict[str, Any], id: str) -> Response:
    """Get a dataset's rows as they were understood, as CSV or Parquet"""
    with lazy.importing:
        from service.api import downloads

    form = query.get("format", "parquet" if accepted() == PARQUET else "csv")
    write = downloads.write_csv if form == "csv" else downloads.write_parquet
    dataset = datasets.get(backend(), id)
    # To disk first, so that a damaged last chunk is an error and not half a file.
    with ExitStack() as unless_whole:
        file = unless_whole.enter_context(scratch_file())
        with datasets.reading_rows(backend(), dataset) as rows:
            write(rows, file)
        unless_whole.pop_all()
    response = Response(FileWrapper(file, PIECE_BYTES), mimetype=CSV if form == "csv" else PARQUET)
    response.content_length = file.tell()
    file.seek(0)
    filename = f"{dataset.name or dataset.id}.{form}"
    response.headers.set("Content-Disposition", "attachment", filename=filename)
    return response


@routes.delete("/<id>")
@routes.response(204)
def delete_dataset(id: str) -> Response:
    """Delete a dataset, by its id. Its models stay"""
    datasets.delete(backend(), id)
    return no_content()
