"""Who may see a page, and whether a form came from one of ours.

A view without `signed_in` or `public` falls to the API's guard, which no cookie satisfies.
"""

import hmac
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any
from urllib.parse import urlencode

from flask import g, redirect, request
from werkzeug import Response
from werkzeug.datastructures import MultiDict

from service.actions import sign_ins
from service.api.access import admit, public
from service.api.bodies import MAX_JSON_BYTES, is_form
from service.api.links import relative
from service.api.routing import backend
from service.errors import ForbiddenError
from service.pages.rendering import FORM_TOKEN, HOME, see
from service.store.records import Scope

View = Callable[..., Response]

COOKIE = "theta_sign_in"


def signed_in(scope: Scope, streamed: bool = False) -> Callable[[View], View]:
    """A POST's form is checked too, but one that is `streamed` is left to its view."""

    def guard(view: View) -> View:
        @public
        @wraps(view)
        def guarded(**arguments: Any) -> Response:
            if (key := sign_ins.key_of(backend(), token())) is None:
                return _to_sign_in()
            admit(key)
            key.require(scope)
            if request.method == "POST" and not streamed:
                if _can_be_held() and not has_token():
                    return _to_sign_in()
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
    if not has_token(fields):
        raise stale_form()


def stale_form() -> ForbiddenError:
    detail = "The form is from an earlier sign-in, or from another site, so nothing was done."
    return ForbiddenError("stale_form", detail)


def small_form() -> MultiDict[str, str]:
    request.max_content_length = request.max_form_memory_size = MAX_JSON_BYTES
    return request.form


def has_token(fields: Mapping[str, str] | None = None) -> bool:
    # Another port of this host could plant a cookie of its own choosing, but not this header.
    ours = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    given = (small_form() if fields is None else fields).get(FORM_TOKEN, "").encode()
    return bool(ours and token() and hmac.compare_digest(given, form_token().encode()))


def is_from_our_page() -> bool:
    """Enough to offer a form again, never to act on it. Over plain HTTP, only Origin is sent."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site == "same-origin"
    return request.origin == request.host_url.rstrip("/") or has_token()


def _can_be_held() -> bool:
    """A file cannot: nothing is stored for someone who is not signed in."""
    return not is_form() and is_from_our_page()


def _to_sign_in() -> Response:
    here = request.full_path.removesuffix("?")
    if request.method != "POST":
        return see(_sign_in_path(next=here))
    if _can_be_held():
        # With a 307 the browser sends the fields on, to the only page that can set the cookie.
        return redirect(relative(_sign_in_path(send=here)), 307)
    _, is_ours, page = (request.referrer or "").rpartition("/ui/")
    return see(_sign_in_path(next=is_ours + page if is_ours else HOME))


def _sign_in_path(**query: str) -> str:
    return f"/ui/sign-in?{urlencode(query, safe='/')}"
