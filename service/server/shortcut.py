"""Small JSON predictions, answered on the event loop: Flask's machinery takes longer than they do.

The shortcut only ever answers 200, from a key and a model that the Flask route has already looked
up. Everything else, and so every error, is left to that route.
"""

import asyncio
import re
import time
from contextlib import suppress

from service.actions import keys
from service.actions.backend import Backend
from service.actions.cache import TRUST_SECONDS, Snapshot
from service.api import access, predictions
from service.api.routing import dumps
from service.errors import ThetaError
from service.server.exchange import Exchange

ROUTE = "/v1/models/<ref>/predict"
# Beyond this much work, a request would keep others waiting.
MOST_CELLS = 200_000
AHEAD_SECONDS = 0.005
CHECK_SECONDS = 1
_PATH = re.compile(ROUTE.replace("<ref>", "([^/]+)"))
_ACCEPTS_JSON = (None, b"*/*", b"application/json", b"application/json, text/plain, */*")
_NEEDED = access.scope_of(predictions.predict)


class Shortcut:
    def __init__(self, backend: Backend) -> None:
        self._cache = backend.cache
        self._most_bytes = backend.settings.max_upload_bytes
        self._checking: asyncio.Future[bool] | None = None

    async def answer(self, exchange: Exchange) -> bool:
        if not (path := _PATH.fullmatch(exchange.scope["path"])) or not self._is_plain(exchange):
            return False
        snapshot = self._peek(exchange.arrived_at) or await self._await_check(exchange.arrived_at)
        try:
            body = snapshot and _predict(snapshot, path[1], exchange)
        except Exception:
            return False
        if body:
            exchange.scope["route"] = ROUTE
            # Requests that came together are all computed before any is sent: caches stay warm.
            await asyncio.sleep(0)
            await exchange.send_json(body)
        return bool(body)

    def _is_plain(self, exchange: Exchange) -> bool:
        scope, headers = exchange.scope, exchange.headers
        return (
            scope["method"] == "POST"
            and not scope["query_string"]
            and exchange.is_received
            and len(exchange.body) <= self._most_bytes
            and len(headers) == len(scope["headers"])  # No header is repeated.
            and headers.get(b"accept") in _ACCEPTS_JSON
            and b"multipart" not in headers.get(b"content-type", b"").lower()
        )

    def _peek(self, arrived_at: float) -> Snapshot | None:
        snapshot = self._cache.peek(arrived_at)
        # Checking ahead of time means that steady traffic never waits for the database.
        if snapshot and arrived_at + AHEAD_SECONDS > snapshot.checked_at + TRUST_SECONDS:
            self._start_check()
        return snapshot

    async def _await_check(self, arrived_at: float) -> Snapshot | None:
        while not (snapshot := self._cache.peek(arrived_at)):
            # A database that hangs is left to the route as well, which answers 503.
            done, _ = await asyncio.wait([self._start_check()], timeout=CHECK_SECONDS)
            if not (done and done.pop().result()):
                break
        return snapshot

    def _start_check(self) -> "asyncio.Future[bool]":
        if self._checking is None or self._checking.done():
            self._checking = asyncio.get_running_loop().run_in_executor(None, self._check)
        return self._checking

    def _check(self) -> bool:
        with suppress(ThetaError):
            return bool(self._cache.get(time.monotonic() + AHEAD_SECONDS))
        return False


def _predict(snapshot: Snapshot, ref: str, exchange: Exchange) -> bytes | None:
    secret = access.bearer(exchange.headers.get(b"authorization", b"").decode("latin-1"))
    key, served = snapshot.keys.get(keys.digest(secret)), snapshot.models.get(ref)
    if not (key and _NEEDED and key.allows(_NEEDED) and served):
        return None
    if (table := predictions.json_table(exchange.body)) is None:
        return None
    if len(table if isinstance(table, list) else table["rows"]) * served.cells_per_row > MOST_CELLS:
        return None
    return dumps(predictions.render(served, predictions.predict_json(served, table, {})))
