"""/v1/keys"""

from typing import Any

from flask import Response

from service.actions import keys
from service.api.routing import Routes, backend, no_content, reply, reply_page, timestamp
from service.api.schemas import access, replies, requests
from service.store.records import KeyRecord
from service.store.resources import Paging

routes = Routes("keys", __name__, url_prefix="/v1/keys", scope="admin", description="Who may call.")


def render(key: KeyRecord) -> dict[str, Any]:
    times = {"created_at": timestamp(key.created_at), "revoked_at": timestamp(key.revoked_at)}
    return {"id": key.id, "scope": key.scope, "label": key.label, "models": key.models, **times}


@routes.post("")
@routes.arguments(access.KeyRequest)
@routes.response(201, access.NewKey)
def create_key(body: dict[str, Any]) -> Response:
    """Make a key"""
    key, secret = keys.create(backend(), **body)
    response = reply(render(key) | {"key": secret}, 201, f"/v1/keys/{key.id}")
    response.cache_control.no_store = True
    return response


@routes.get("")
@routes.arguments(requests.PageQuery, location="query")
@routes.response(200, replies.page_of(access.Key))
def list_keys(query: dict[str, Any]) -> Response:
    """List the keys that work, without their secrets"""
    return reply_page(keys.page(backend(), Paging(**query)), render)


@routes.get("/<id>")
@routes.response(200, access.Key)
def get_key(id: str) -> Response:
    """Get a key, without its secret"""
    return reply(render(keys.get(backend(), id)))


@routes.delete("/<id>")
@routes.response(204)
def revoke_key(id: str) -> Response:
    """Revoke a key. No later request is let in by it"""
    keys.revoke(backend(), id)
    return no_content()
