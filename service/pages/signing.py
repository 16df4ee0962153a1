"""Signing in and out, and holding a form that was sent after its sign-in had ended."""

import re
from urllib.parse import parse_qsl, urlencode

from flask import Blueprint, g, request
from werkzeug import Response

from service.actions import sign_ins
from service.api.access import public
from service.api.links import relative
from service.api.routing import backend
from service.errors import ThetaError, UnauthorizedError
from service.pages import access
from service.pages.access import keep_token, signed_in, token
from service.pages.rendering import FORM_TOKEN, HOME, see, show

routes = Blueprint("signing", __name__)

OWN_PAGE = re.compile(r"/ui(?:/[\w@-][\w.@-]*)*/?(?:\?[\w%&=+.,:/@~*-]*)?", re.ASCII)
SIGN_OUT = "/ui/sign-out"


@routes.get("/sign-in")
@public
def form() -> Response:
    return _form()


@routes.post("/sign-in")
@public
def sign_in() -> Response:
    held = _held()
    if "send" in request.args or not access.has_token():
        return _out_of_date(held)
    try:
        fresh = sign_ins.begin(backend(), request.form.get("key", "").strip())
    except UnauthorizedError as error:
        return _form(error, held)
    sign_ins.end(backend(), token())
    g.token = fresh
    return keep_token(see(_next()) if held is None else _offer(held), fresh)


@routes.post("/sign-out")
@signed_in("predict")
def sign_out() -> Response:
    sign_ins.end(backend(), token())
    return keep_token(see("/ui/sign-in"), sign_ins.new_token())


def _next() -> str:
    asked = request.args.get("send") or request.args.get("next", "")
    return asked if OWN_PAGE.fullmatch(asked) else HOME


def _held() -> str | None:
    """The fields of the form that waits for the sign-in, if one does."""
    fields = access.small_form()
    if "send" not in request.args:
        return fields.get("held")
    return urlencode([pair for pair in fields.items(multi=True) if pair[0] != FORM_TOKEN])


def _is_signed_in() -> bool:
    return sign_ins.key_of(backend(), token()) is not None


def _form(error: ThetaError | None = None, held: str | None = None) -> Response:
    context = {"held": held, "next": _next(), "is_signed_in": _is_signed_in()}
    if token():
        return show("sign_in", error, **context)
    g.token = sign_ins.new_token()
    return keep_token(show("sign_in", error, **context), g.token)


def _offer(held: str, error: ThetaError | None = None) -> Response:
    return show("resend", error, path=_next(), fields=parse_qsl(held, keep_blank_values=True))


def _out_of_date(held: str | None) -> Response:
    """Nothing is done, but whoever sent the form from one of our pages is given a way on."""
    if held is None or not access.is_from_our_page():
        # Leaving for a page that is fetched with GET keeps a reload from repeating the refusal.
        response = show("error", access.stale_form(), heading="That was not done")
        response.headers["Refresh"] = f"0; url={relative(HOME if held is not None else _next())}"
        return response
    if _is_signed_in():
        return _offer(held, access.stale_form())
    return see("/ui/sign-in") if _next() == SIGN_OUT else _form(held=held)
