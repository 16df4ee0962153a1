"""/v1/models"""

from typing import Any
from urllib.parse import urlencode

from flask import Response, request
from marshmallow import Schema
from marshmallow.fields import String
from marshmallow.validate import Range

from service.actions import models, orders, predictions
from service.api.access import needs
from service.api.links import relative
from service.api.routing import (
    Routes,
    backend,
    no_content,
    prefers,
    reply,
    reply_page,
    timestamp,
)
from service.api.schemas import replies, requests
from service.api.schemas.effects import Effects
from service.api.schemas.fields import Number, about, count
from service.api.spool import in_pieces
from service.evaluation.effects import MAX_ITEMS, effects
from service.evaluation.summary import MAX_TERMS, Selection, summary
from service.evaluation.terminal import summary_table
from service.model import Model
from service.store import lineage
from service.store.records import Document, ModelRecord
from service.store.resources import Paging

routes = Routes(
    "models",
    __name__,
    url_prefix="/v1/models",
    description="Trained models. `ref` is an id, `name`, `name@3` or `name@alias`.",
)


class LevelQuery(Schema):
    level = Number(
        validate=Range(0, 1, min_inclusive=False, max_inclusive=False),
        metadata=about("The intervals' confidence level. Default: 0.95."),
    )


class EffectsQuery(LevelQuery):
    limit = count(1, MAX_ITEMS, f"The most items on a page. Default: {MAX_ITEMS:,}.")
    offset = count(0, 2**31, "The items to pass over. Follow `next` rather than setting it.")


class SummaryQuery(LevelQuery):
    label = String(metadata=about("With three or more classes: only the terms of this one."))
    term = String(metadata=about("Only the terms whose names begin so."))
    limit = count(1, MAX_TERMS, f"The most terms on a page. Default: {MAX_TERMS:,}.")
    offset = count(0, 2**31, "The terms to pass over. Follow `next` rather than setting it.")


def render(record: ModelRecord, model: Model) -> dict[str, Any]:
    return _render(record, model.describe(arrays=True))


def render_briefly(model: ModelRecord) -> dict[str, Any]:
    return _render(model, model.outline)


def _render(model: ModelRecord, description: Document) -> dict[str, Any]:
    return {
        "id": model.id,
        "name": model.name,
        "version": model.version,
        **description,
        "dataset": model.dataset_id,
        "datasets": lineage.dataset_ids(model),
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
    served = predictions.serve(backend(), ref)
    shown = render(models.get(backend(), served.id), served.model)
    if shown["options"] is None:
        shown["options"] = orders.options_of(backend(), served.id, None)
    return in_pieces(reply(shown))


@routes.get("/<ref>/summary")
@needs("write")
@routes.arguments(SummaryQuery, location="query")
@routes.response(200, replies.Summary)
@routes.alt_response(200, schema=replies.TEXT, content_type="text/plain")
def get_summary(query: dict[str, Any], ref: str) -> Response:
    """Get standard errors, p-values, confidence intervals and marginal effects"""
    model, selection = predictions.serve(backend(), ref).model, Selection(**query)
    if prefers("text/plain"):
        return Response(summary_table(model, selection), mimetype="text/plain")
    found = summary(model, selection)
    if "terms" in found:
        found["next"] = _next(selection.offset + len(found["terms"]), found["total_terms"])
    return reply(found)


@routes.get("/<ref>/effects")
@needs("write")
@routes.arguments(EffectsQuery, location="query")
@routes.response(200, Effects)
def get_effects(query: dict[str, Any], ref: str) -> Response:
    """Get each column's and each pair's effect on the score, the most important first"""
    found = effects(predictions.serve(backend(), ref).model, **query)
    seen = query.get("offset", 0) + len(found["items"])
    return reply(found | {"next": _next(seen, found["total_items"])})


def _next(offset: int, total: int) -> str | None:
    following = relative(f"{request.path}?{urlencode({**request.args, 'offset': offset})}")
    return following if offset < total else None


@routes.delete("/<ref>")
@needs("write")
@routes.response(204)
def delete_model(ref: str) -> Response:
    """Delete a model, by its id or as `name@3`"""
    models.delete(backend(), ref)
    return no_content()
