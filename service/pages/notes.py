"""A sentence for the page after a redirect. Its cookie is signed, so nobody can plant one."""

import hmac
from urllib.parse import quote, unquote

from flask import g, request
from werkzeug import Response

from service.actions import sign_ins
from service.pages.access import token

COOKIE = "theta_note"
KEPT_SECONDS = 300
# Escaped, these fit in a cookie whatever their script.
MAX_CHARACTERS = 320


def take_note() -> str | None:
    seal, _, text = request.cookies.get(COOKIE, "").partition(".")
    g.note_taken = bool(text) and hmac.compare_digest(seal.encode(), _seal(text).encode())
    return unquote(text) if g.note_taken else None


def pass_on(response: Response) -> Response:
    if note := g.get("note_to_leave"):
        text = quote(note if len(note) <= MAX_CHARACTERS else note[:MAX_CHARACTERS] + "…")
        value = f"{_seal(text)}.{text}"
        response.set_cookie(COOKIE, value, KEPT_SECONDS, httponly=True, samesite="Lax")
    elif g.get("note_taken"):
        response.delete_cookie(COOKIE)
    return response


def _seal(text: str) -> str:
    return sign_ins.signed(token(), f"note {text}")
