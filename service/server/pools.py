"""A thread pool for each kind of request, so that one kind cannot starve another."""

import re

from service.server.exchange import Exchange

THREADS = {
    "liveness": 2,
    "readiness": 8,
    "waiting": 512,
    "large body": 128,
    "small body": 320,
    "csv": 320,
    "rendering": 8,
    "other": 32,
}
_PROBES = {
    "/healthz": "liveness",
    "/v2/health/live": "liveness",
    "/readyz": "readiness",
    "/v2/health/ready": "readiness",
}
_RENDERS = re.compile(r"/(export|summary|plots/[^/]+)$")


def pool_of(exchange: Exchange) -> str:
    scope = exchange.scope
    if probe := _PROBES.get(scope["path"]):
        return probe
    if b"wait=" in scope["query_string"]:
        return "waiting"
    if not exchange.is_received:
        return "large body"
    if scope["method"] == "POST":
        return "csv" if b"csv" in exchange.headers.get(b"accept", b"") else "small body"
    return "rendering" if _RENDERS.search(scope["path"]) else "other"
