"""Who may call what. A route that declares nothing needs an admin key."""

from collections.abc import Callable
from typing import Any

from flask import current_app, g, request

from service.actions import keys
from service.actions.scopes import Key
from service.api.routing import backend
from service.errors import UnauthorizedError
from service.store import reach
from service.store.records import Scope


def needs[View: Callable[..., Any]](scope: Scope | None) -> Callable[[View], View]:
    def declare(view: View) -> View:
        vars(view)["scope"] = scope
        return view

    return declare


def public[View: Callable[..., Any]](view: View) -> View:
    return needs(None)(view)


def scope_of(view: Callable[..., Any]) -> Scope | None:
    return getattr(view, "scope", "admin")


def bearer(authorization: str) -> str:
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer" or not (secret := secret.strip()):
        raise UnauthorizedError(
            "unauthorized",
            "Send a key in the header 'Authorization: Bearer KEY'. "
            "The first one is in admin.key, in the service's data directory.",
        )
    return secret


def admit(key: Key) -> None:
    """From here on, the request finds nothing beyond its key's limit.

    The server runs each request in a context of its own, so the limit ends with it.
    """
    g.key = key
    reach.names.set(key.models)


def guard() -> None:
    """Runs before a route reads anything. Even a 404 is only for those who hold a key."""
    view = current_app.view_functions.get(request.endpoint or "")
    if needed := scope_of(view) if view else "predict":
        admit(keys.authorize(backend(), bearer(request.headers.get("Authorization", "")), needed))
