"""Lets pages of the listed origins call the API. Our own pages use a cookie, and stay closed."""

import re
from collections.abc import Sequence

from flask import Flask, Response, request
from flask_cors import CORS

from service.api.routing import no_content

API_PATHS = re.compile(r"/(v1|v2|healthz|readyz|metrics|openapi\.json)(/|\Z)")
EXPOSED_HEADERS = [
    "Allow",
    "Content-Disposition",
    "Inference-Header-Content-Length",
    "Location",
    "Retry-After",
    "Theta-Model",
    "Theta-Warnings",
    "WWW-Authenticate",
    "X-Request-Id",
]
PREFLIGHT_SECONDS = 600


def register(app: Flask, origins: Sequence[str]) -> None:
    """Call it before the guard is added: a browser sends no key with a preflight."""
    if not origins:
        return
    app.before_request(_answer_preflight)
    CORS(
        app,
        resources=API_PATHS,
        origins=[_pattern(origin) for origin in origins],
        expose_headers=EXPOSED_HEADERS,
        max_age=PREFLIGHT_SECONDS,
        always_send=False,
    )


def _pattern(origin: str) -> re.Pattern[str]:
    """flask-cors would take an IPv6 address's brackets for a pattern, and match only its start."""
    return re.compile(rf"{re.escape(origin)}\Z", re.IGNORECASE)


def _answer_preflight() -> Response | None:
    """For unknown paths too, or the page could not read the 404 that follows."""
    is_preflight = request.method == "OPTIONS" and request.access_control_request_method
    return no_content() if is_preflight and API_PATHS.match(request.path) else None
