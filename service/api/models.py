"""/v1/models"""

from typing import Any

from flask import Response

from service.actions import models, predictions
from service.api.access import needs
from service.api.routing import Routes, backend, no_content, prefers, reply, reply_page, timestamp
from service.api.schemas import replies, requests
from service.model import summary, summary_table
from service.store.records import Document, ModelRecord
from service.store.resources import Paging

routes = Routes(
    "models",
    __name__,
    url_prefix="/v1/models",
    description="Trained models. `ref` is an id, `name`, `name@3` or `name@alias`.",
)


def render(model: ModelRecord) -> dict[str, Any]:
    return _render(model, model.description)


def render_briefly(model: ModelRecord) -> dict[str, Any]:
    return _render(model, model.outline)


def _render(model: ModelRecord, description: Document) -> dict[str, Any]:
    return {
        "id": model.id,
        "name": model.name,
        "version": model.version,
        **description,
        "dataset": model.dataset_id,
        "job": model.job_id,
        "created_at": timestamp(model.created_at),
    }


@routes.get("")
@needs("write")
@routes.arguments(requests.ModelsQuery, location="query")
@routes.response(200, replies.page_of(replies.ListedModel))
def list_models(query: dict[str, Any]) -> Response:
    """List models, newest first"""
    only = {"name": query.pop("name")} if "name" in query else {}
    return reply_page(models.page(backend(), Paging(**query), **only), render_briefly)


@routes.get("/<ref>")
@needs("write")
@routes.response(200, replies.Model)
def get_model(ref: str) -> Response:
    """Get a model's coefficients, metrics and warnings"""
    return reply(render(models.get(backend(), ref)))


@routes.get("/<ref>/summary")
@needs("write")
@routes.response(200, replies.Summary)
@routes.alt_response(200, schema=replies.TEXT, content_type="text/plain")
def get_summary(ref: str) -> Response:
    """Get standard errors, p-values and confidence intervals"""
    model = predictions.serve(backend(), ref).model
    if prefers("text/plain"):
        return Response(summary_table(model), mimetype="text/plain")
    return reply(summary(model))


@routes.delete("/<ref>")
@needs("write")
@routes.response(204)
def delete_model(ref: str) -> Response:
    """Delete a model, by its id or as `name@3`"""
    models.delete(backend(), ref)
    return no_content()
