"""Gives memory back to the system after a request that may have taken much."""

import time

from flask import Flask, Response, g

from service.blocks import heap

# A quicker request cannot have filled much, and the next would only ask for it again.
LONG_SECONDS = 0.2


def register(app: Flask) -> None:
    heap.share_one_heap()
    app.before_request(_note_start)
    app.after_request(_release_later)


def _note_start() -> None:
    g.began_at = time.monotonic()


def _release_later(response: Response) -> Response:
    if "began_at" in g and time.monotonic() - g.began_at > LONG_SECONDS:
        response.call_on_close(heap.release_freed_memory)
    return response
