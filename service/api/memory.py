"""Gives memory back to the system after a request that may have taken much."""

import time

from flask import Blueprint, Response, g

from service.blocks import heap

# A quicker request cannot have filled much, and the next would only ask for it again.
LONG_SECONDS = 0.2


def register(routes: Blueprint) -> None:
    """For the whole application that the routes become part of."""
    routes.record_once(lambda _: heap.share_one_heap())
    routes.before_app_request(_note_start)
    routes.after_app_request(_release_later)


def _note_start() -> None:
    g.began_at = time.monotonic()


def _release_later(response: Response) -> Response:
    if "began_at" in g and time.monotonic() - g.began_at > LONG_SECONDS:
        response.call_on_close(heap.release_freed_memory)
    return response
