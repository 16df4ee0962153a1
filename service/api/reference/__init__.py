"""/openapi.json, and the page at /docs that shows it from local assets."""

from importlib.resources import files
from pathlib import Path

from flask import Blueprint, current_app, redirect, send_from_directory
from werkzeug import Response

from service.api import examples
from service.api.access import public
from service.api.links import relative
from service.api.routing import reply

routes = Blueprint("reference", __name__)

HERE = Path(__file__).parent
SWAGGER_UI = str(files("flask_swagger_ui") / "dist")


@routes.get("/openapi.json")
@public
def document() -> Response:
    return reply(current_app.extensions["openapi"])


@routes.get("/docs")
@routes.get("/docs/reference.js", defaults={"name": "reference.js"})
@public
def page(name: str = "index.html") -> Response:
    return send_from_directory(HERE, name)


@routes.get("/docs/")
@public
def to_page() -> Response:
    return redirect(relative("/docs"))


@routes.get("/docs/swagger/<name>")
@public
def swagger_asset(name: str) -> Response:
    return send_from_directory(SWAGGER_UI, name)


@routes.get("/docs/example.csv")
@public
def example_table() -> Response:
    return Response(examples.TABLE, mimetype="text/csv")
