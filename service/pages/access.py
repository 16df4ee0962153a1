"""Who may see a page, and whether a form came from one of ours.

A view without `signed_in` or `public` falls to the API's guard, which no cookie satisfies.
"""

import hmac
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any
from urllib.parse import urlencode

from flask import g, request
from werkzeug import Response

from service.actions import sign_ins
from service.api.access import admit, public
from service.api.bodies import MAX_JSON_BYTES
from service.api.routing import backend
from service.errors import ForbiddenError
from service.pages.rendering import see
from service.store.records import Scope

View = Callable[..., Response]

COOKIE = "theta_sign_in"
FORM_TOKEN = "form_token"


def signed_in(scope: Scope, streamed: bool = False) -> Callable[[View], View]:
    """A POST's form is checked too, but one that is `streamed` is left to its view."""

    def guard(view: View) -> View:
        @public
        @wraps(view)
        def guarded(**arguments: Any) -> Response:
            if (key := sign_ins.key_of(backend(), token())) is None:
                back = urlencode({"next": request.path}, safe="/")
                return see(f"/ui/sign-in?{back}" if request.method == "GET" else "/ui/sign-in")
            admit(key)
            key.require(scope)
            if request.method == "POST" and not streamed:
                check_form()
            return view(**arguments)

        return guarded

    return guard


def token() -> str:
    """Before signing in, a browser holds one that stands for no key."""
    return str(g.get("token") or request.cookies.get(COOKIE, ""))


def keep_token(response: Response, value: str) -> Response:
    # A proxy may end the TLS, but the browser's Origin still tells of it.
    secure = public_url().startswith("https:")
    # With no path, a browser takes the folder of the page that sets it: /ui, under any prefix.
    response.set_cookie(COOKIE, value, path=None, secure=secure, httponly=True, samesite="Lax")
    return response


def public_url() -> str:
    """The service's address as the browser sees it. The page that sent a form shows the prefix."""
    if not request.origin:
        return request.host_url.rstrip("/")
    root, is_ours, _ = (request.referrer or "").partition("?")[0].rpartition("/ui/")
    return root if is_ours and f"{root}/".startswith(f"{request.origin}/") else request.origin


def form_token() -> str:
    return sign_ins.signed(token(), FORM_TOKEN)


def check_form(fields: Mapping[str, str] | None = None) -> None:
    if fields is None:
        request.max_content_length = request.max_form_memory_size = MAX_JSON_BYTES
        fields = request.form
    # Another port of this host could plant a cookie of its own choosing, but not this header.
    ours = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    given = fields.get(FORM_TOKEN, "").encode()
    if not (ours and token() and hmac.compare_digest(given, form_token().encode())):
        detail = "This form is out of date, or came from another site. Reload the page and retry."
        raise ForbiddenError("stale_form", detail)
