"""Links that hold behind any proxy, since they name no scheme, host or path prefix."""

from flask import request


def relative(path: str) -> str:
    """One of the service's paths, as seen from the URL that was asked for."""
    return ("../" * (request.path.count("/") - 1) or "./") + path.removeprefix("/")
