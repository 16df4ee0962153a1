"""/v1/models/{name}/aliases"""

from dataclasses import asdict
from typing import Any

from flask import Response, g

from service.actions import aliases
from service.api.routing import Routes, backend, no_content, reply, reply_page, timestamp
from service.api.schemas import access, replies, requests
from service.store.records.aliases import MoveRecord
from service.store.resources import Paging

routes = Routes(
    "aliases",
    __name__,
    url_prefix="/v1/models/<name>/aliases",
    scope="write",
    description="Movable names for versions, such as `churn@live`.",
)


def render_move(move: MoveRecord) -> dict[str, Any]:
    return {
        "id": move.id,
        "version": move.version,
        "threshold": move.threshold,
        "previous_version": move.previous_version,
        "previous_threshold": move.previous_threshold,
        "key": move.key_id,
        "created_at": timestamp(move.created_at),
    }


@routes.get("")
@routes.response(200, replies.page_of(access.Alias))
def list_aliases(name: str) -> Response:
    """List a name's aliases"""
    items = [asdict(alias) for alias in aliases.of_name(backend(), name)]
    return reply({"items": items, "next": None})


@routes.put("/<alias>")
@routes.arguments(access.AliasRequest)
@routes.response(200, access.MovedAlias)
def set_alias(body: dict[str, Any], name: str, alias: str) -> Response:
    """Point an alias at a version, or set its threshold, for every later request"""
    moved, warnings = aliases.move(backend(), name, alias, g.key.id, **body)
    return reply(asdict(moved) | ({"warnings": warnings} if warnings else {}))


@routes.get("/<alias>")
@routes.response(200, access.Alias)
def get_alias(name: str, alias: str) -> Response:
    """Get an alias's version and threshold"""
    return reply(asdict(aliases.get(backend(), name, alias)))


@routes.get("/<alias>/history")
@routes.arguments(requests.PageQuery, location="query")
@routes.response(200, replies.page_of(access.Move))
def list_moves(query: dict[str, Any], name: str, alias: str) -> Response:
    """List an alias's moves, newest first, even after it is deleted"""
    return reply_page(aliases.history(backend(), name, alias, Paging(**query)), render_move)


@routes.delete("/<alias>")
@routes.response(204)
def delete_alias(name: str, alias: str) -> Response:
    """Delete an alias. Its model and its history stay"""
    aliases.delete(backend(), name, alias, g.key.id)
    return no_content()
