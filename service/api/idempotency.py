"""The Idempotency-Key header."""

import hashlib
from pathlib import Path

import orjson
from flask import g, request

from service.actions.retries import Ticket
from service.errors import InvalidInputError
from service.store import digests

HEADER = "Idempotency-Key"
MAX_LENGTH = 255
PARAMETER = {
    "in": "header",
    "name": HEADER,
    "description": "A value of your own, such as a UUID. A retry with it makes no second resource.",
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_LENGTH},
}


def ticket(options: object, file: Path | None = None) -> Ticket | None:
    """Goes by what the request means, since a form's boundary differs from one try to the next."""
    if (key := request.headers.get(HEADER)) is None:
        return None
    if not 0 < len(key) <= MAX_LENGTH:
        raise InvalidInputError("invalid_option", f"{HEADER} takes 1 to {MAX_LENGTH} characters.")
    content = file and digests.of(file)
    return Ticket(_digest([g.key.id, key]), _digest([request.path, options, content]))


def _digest(value: object) -> str:
    try:
        return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()
    except orjson.JSONEncodeError as error:
        raise InvalidInputError("invalid_json", f"The body cannot be stored: {error}.") from None
