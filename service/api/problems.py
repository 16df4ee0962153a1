"""Every failure becomes an RFC 9457 problem document."""

import errno
import logging
import os
from collections.abc import Sequence
from http import HTTPStatus

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from service.api.routing import dumps
from service.errors import (
    DISK_FULL,
    DataDirectoryError,
    NotFoundError,
    StorageFullError,
    ThetaError,
)
from service.remedies import Remedy
from service.store.database import DatabaseDownError

log = logging.getLogger(__name__)

MIMETYPE = "application/problem+json"
HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "2"},
}
# A request writes nowhere but in the data directory.
DISK_UNUSABLE = (
    errno.EACCES,
    errno.EEXIST,
    errno.EIO,
    errno.ENOTDIR,
    errno.EPERM,
    errno.EROFS,
    errno.ESTALE,
    errno.EXDEV,
)


def register(app: Flask) -> None:
    # flask-smorest has a handler of its own for HTTPException, which this replaces.
    for kind in (HTTPException, Exception):
        app.register_error_handler(kind, respond)


def document(status: int, code: str, detail: str, remedies: Sequence[Remedy] = ()) -> bytes:
    problem = {"title": HTTPStatus(status).phrase, "status": status, "code": code, "detail": detail}
    return dumps(problem | {"remedies": remedies} if remedies else problem)


def respond(cause: Exception) -> Response:
    error = explain(cause)
    body = document(error.status, error.code, error.detail, error.remedies)
    response = Response(body, error.status, HEADERS.get(error.status), MIMETYPE)
    if isinstance(cause, MethodNotAllowed):
        response.allow.update(sorted(cause.valid_methods or ()))
    return response


def explain(cause: Exception) -> ThetaError:
    """What the client is told. What only the operator should know goes to the log."""
    if isinstance(cause, DatabaseDownError):
        log.warning("database unavailable", extra={"fields": {"reason": cause.reason}})
    if isinstance(cause, ThetaError):
        return cause
    if isinstance(cause, NotFound):
        return NotFoundError(
            "not_found", f"Nothing is at {request.path!r}. /docs lists the routes."
        )
    if isinstance(cause, HTTPException):
        error = ThetaError(cause.name.lower().replace(" ", "_"), cause.description or cause.name)
        error.status = cause.code or 500
        return error
    if isinstance(cause, OSError) and cause.errno in DISK_FULL:
        return StorageFullError()
    if isinstance(cause, OSError) and cause.errno in DISK_UNUSABLE:
        log.warning("data directory unusable", exc_info=cause)
        return DataDirectoryError.because(os.strerror(cause.errno))
    log.error("request crashed", exc_info=cause)
    return ThetaError("internal_error", "Theta failed. Its log has this reply's X-Request-Id.")
