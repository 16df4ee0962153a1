"""Signing in and out."""

import re

from flask import Blueprint, g, request
from werkzeug import Response

from service.actions import sign_ins
from service.api.access import public
from service.api.routing import backend
from service.errors import UnauthorizedError
from service.pages.access import check_form, keep_token, signed_in, token
from service.pages.rendering import HOME, see, show

routes = Blueprint("signing", __name__)

OWN_PAGE = re.compile(r"/ui/[\w./@-]*", re.ASCII)


@routes.get("/sign-in")
@public
def form() -> Response:
    if token():
        return show("sign_in", is_signed_in=bool(sign_ins.key_of(backend(), token())))
    g.token = sign_ins.new_token()
    return keep_token(show("sign_in"), g.token)


@routes.post("/sign-in")
@public
def sign_in() -> Response:
    check_form()
    try:
        fresh = sign_ins.begin(backend(), request.form.get("key", "").strip())
    except UnauthorizedError as error:
        return show("sign_in", error)
    sign_ins.end(backend(), token())
    back = request.args.get("next", "")
    return keep_token(see(back if OWN_PAGE.fullmatch(back) else HOME), fresh)


@routes.post("/sign-out")
@signed_in("predict")
def sign_out() -> Response:
    sign_ins.end(backend(), token())
    return keep_token(see("/ui/sign-in"), sign_ins.new_token())
