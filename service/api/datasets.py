"""/v1/datasets"""

from typing import Any

from flask import Response

from service.actions import datasets
from service.api import bodies, idempotency, validation
from service.api.routing import Routes, backend, no_content, reply, reply_page, timestamp
from service.api.schemas import replies, requests
from service.store.records import DatasetRecord
from service.store.resources import Paging
from service.table import ReadOptions

routes = Routes(
    "datasets",
    __name__,
    url_prefix="/v1/datasets",
    scope="write",
    description="Tables to learn from.",
)

READING = requests.ReadingQuery()
ANY_FILE = {
    "multipart/form-data": {"schema": requests.FileForm},
    "application/octet-stream": {"schema": replies.FILE},
    "text/csv": {"schema": replies.TEXT},
}


def render(dataset: DatasetRecord) -> dict[str, Any]:
    created_at = timestamp(dataset.created_at)
    own = {"id": dataset.id, "created_at": created_at, "filename": dataset.filename}
    return own | dataset.description


@routes.post("")
@routes.arguments(READING, location="query")
@routes.doc(requestBody={"required": True, "content": ANY_FILE}, parameters=[idempotency.PARAMETER])
@routes.response(201, replies.Dataset)
def create_dataset(query: dict[str, Any]) -> Response:
    """Upload a table: CSV, JSON, JSON Lines, Parquet, xlsx or ods, plain, gzipped or in a zip"""
    with bodies.upload(backend()) as upload:
        beside = validation.load_text(READING, upload.fields)
        reading = ReadOptions(**(given := validation.combine(query, beside)))
        ticket = idempotency.ticket(given, upload.path)
        dataset = datasets.create(backend(), upload.path, reading, upload.filename, ticket)
    return reply(render(dataset), 201, f"/v1/datasets/{dataset.id}")


@routes.get("")
@routes.arguments(requests.PageQuery, location="query")
@routes.response(200, replies.page_of(replies.Dataset))
def list_datasets(query: dict[str, Any]) -> Response:
    """List datasets, newest first"""
    return reply_page(datasets.page(backend(), Paging(**query)), render)


@routes.get("/<id>")
@routes.response(200, replies.Dataset)
def get_dataset(id: str) -> Response:
    """Get a dataset's columns, how it was read, and its first rows"""
    return reply(render(datasets.get(backend(), id)))


@routes.delete("/<id>")
@routes.response(204)
def delete_dataset(id: str) -> Response:
    """Delete a dataset. Its models stay"""
    datasets.delete(backend(), id)
    return no_content()
