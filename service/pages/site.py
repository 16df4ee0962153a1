"""What all pages share: their headers, their assets and the page for an error."""

import re
from pathlib import Path

from flask import Blueprint, redirect, request, send_from_directory
from flask.typing import ResponseReturnValue
from werkzeug import Response

from service.api import problems
from service.api.access import public
from service.api.links import relative
from service.errors import NotFoundError
from service.pages import notes, wording
from service.pages.access import form_token, signed_in
from service.pages.rendering import HOME, once_token, show

routes = Blueprint("pages", __name__, template_folder="templates")

ASSETS = Path(__file__).with_name("assets")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
}
HEADINGS = {
    401: "Sign in first",
    403: "Your key does not allow this",
    404: "There is nothing here",
    413: "That is too large",
    429: "Theta is busy",
    500: "Something went wrong",
    503: "Theta is unavailable for now",
    507: "The disk is full",
}
MISSING = re.compile(r"There is no (dataset|job|model) ")

routes.add_app_template_global(form_token)
routes.add_app_template_global(relative)
routes.add_app_template_global(once_token)
routes.add_app_template_global(notes.take_note)
routes.after_request(notes.pass_on)
for _filter in wording.FILTERS:
    routes.add_app_template_filter(_filter)


@routes.get("/")
@routes.get("/ui")
@routes.get("/ui/")
@public
def home() -> Response:
    return redirect(relative(HOME))


@routes.get("/ui/assets/<name>")
@public
def asset(name: str) -> Response:
    return send_from_directory(ASSETS, name)


@routes.get("/ui/<path:path>")
@signed_in("predict")
def nowhere(path: str) -> Response:
    raise NotFoundError("not_found", f"There is no page at /ui/{path}.")


@routes.errorhandler(Exception)
def show_error(cause: Exception) -> ResponseReturnValue:
    error = problems.explain(cause)
    if missing := error.status == 404 and MISSING.match(error.detail):
        return show("gone", error, noun=missing[1])
    heading = None if error.code == "stale_form" else HEADINGS.get(error.status)
    return show("error", error, heading=heading or "That was not done")


@routes.after_request
def protect(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    # Back cannot ask for a form's reply again, so the browser keeps it while the cookie lasts.
    caching = "private, no-cache" if request.method == "POST" else "no-store"
    response.headers.setdefault("Cache-Control", caching)
    response.vary.add("Cookie")
    return response
