"""From a template to a reply, and from a form to options."""

from collections.abc import Iterable
from typing import Any

from flask import redirect, render_template, request
from werkzeug import Response
from werkzeug.datastructures import MultiDict

from service.api import validation
from service.api.links import relative
from service.api.schemas.requests import PageQuery
from service.errors import ThetaError
from service.store.resources import Paging

HOME = "/ui/models"
PAGING = PageQuery()


def show(template: str, error: ThetaError | None = None, **context: Any) -> Response:
    html = render_template(f"pages/{template}.html", error=error, **context)
    return Response(html, error.status if error else 200, mimetype="text/html")


def see(path: str) -> Response:
    """After a POST, so that a reload does not repeat it."""
    return redirect(relative(path), 303)


def filled(fields: MultiDict[str, str], names: Iterable[str]) -> MultiDict[str, str]:
    """A browser sends every field of a form. An empty one is an option that is left out."""
    return MultiDict((name, fields[name]) for name in names if fields.get(name))


def paging() -> Paging:
    return Paging(**validation.load_text(PAGING, filled(request.args, PAGING.fields)))
