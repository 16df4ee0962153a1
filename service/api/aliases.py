"""/v1/models/{name}/aliases"""

from typing import Any

from flask import Response

from service.actions import models
from service.api.routing import Routes, backend, no_content, reply
from service.api.schemas import replies, requests
from service.store.records import ModelRecord

routes = Routes(
    "aliases",
    __name__,
    url_prefix="/v1/models/<name>/aliases",
    scope="write",
    description="Movable names for versions, such as `churn@live`.",
)


def render(alias: str, model: ModelRecord) -> dict[str, Any]:
    return {"name": model.name, "alias": alias, "version": model.version, "model": model.id}


@routes.get("")
@routes.response(200, replies.page_of(replies.Alias))
def list_aliases(name: str) -> Response:
    """List a name's aliases"""
    items = [render(alias, model) for alias, model in models.aliases(backend(), name)]
    return reply({"items": items, "next": None})


@routes.put("/<alias>")
@routes.arguments(requests.AliasRequest)
@routes.response(200, replies.Alias)
def set_alias(body: dict[str, Any], name: str, alias: str) -> Response:
    """Point an alias at a version. Every later request gets that version"""
    return reply(render(alias, models.set_alias(backend(), name, alias, body["version"])))


@routes.get("/<alias>")
@routes.response(200, replies.Alias)
def get_alias(name: str, alias: str) -> Response:
    """Get the version that an alias points at"""
    return reply(render(alias, models.get_alias(backend(), name, alias)))


@routes.delete("/<alias>")
@routes.response(204)
def delete_alias(name: str, alias: str) -> Response:
    """Delete an alias. Its model stays"""
    models.delete_alias(backend(), name, alias)
    return no_content()
