"""From a template to a reply, and from a form to options."""

import secrets
from collections.abc import Iterable
from typing import Any

from flask import g, redirect, render_template, request
from werkzeug import Response
from werkzeug.datastructures import MultiDict

from service.actions import sign_ins
from service.actions.retries import Ticket
from service.api import validation
from service.api.bodies import Upload
from service.api.links import relative
from service.api.schemas.requests import PageQuery
from service.errors import ThetaError
from service.pages.numbers import typed as typed
from service.store import digests
from service.store.resources import Paging

HOME = "/ui/models"
PAGING = PageQuery()
FORM_TOKEN = "form_token"
ONCE = "once"
MAX_SEARCH_CHARACTERS = 100


def show(template: str, error: ThetaError | None = None, **context: Any) -> Response:
    html = render_template(f"pages/{template}.html", error=error, **context)
    return Response(html, error.status if error else 200, mimetype="text/html")


def see(path: str, note: str | None = None) -> Response:
    """After a POST, so that a reload does not repeat it. The next page shows the note."""
    g.note_to_leave = note
    return redirect(relative(path), 303)


def filled(fields: MultiDict[str, str], names: Iterable[str]) -> MultiDict[str, str]:
    """A browser sends every field of a form. An empty one is an option that is left out."""
    return MultiDict((name, fields[name]) for name in names if fields.get(name))


def paging() -> Paging:
    """It holds what was typed in `parts.search()` too."""
    q = "".join(c if c.isprintable() else " " for c in request.args.get("q", ""))
    asked = validation.load_text(PAGING, filled(request.args, PAGING.fields))
    return Paging(**asked, q=q[:MAX_SEARCH_CHARACTERS])


def once_token() -> str:
    return secrets.token_hex(16)


def once(upload: Upload | None = None) -> Ticket | None:
    """The ticket of a form that has `parts.once()`. A streamed form must give its `upload`.

    It goes by all that was sent, so a form that is changed and sent again makes something new.
    """
    fields = upload.fields if upload else request.form
    if not fields.get(ONCE):
        return None
    values = [pair for pair in fields.items(multi=True) if pair[0] != FORM_TOKEN]
    file = upload and (upload.filename, digests.of(upload.path))
    digest = sign_ins.signed(g.key.id, repr((request.full_path, values, file)))
    return Ticket(digest, digest, renewable=True)
