"""Small JSON predictions, answered on the event loop: Flask's machinery takes longer than they do.

The shortcut only ever answers 200, from a key and a model that the Flask route has already looked
up. Everything else, and so every error, is left to that route.
"""

import asyncio
import re
import time
from contextlib import suppress

from service.actions import keys
from service.actions import predictions as actions
from service.actions.backend import Backend
from service.actions.cache import TRUST_SECONDS, Snapshot
from service.api import access, predictions
from service.api.routing import dumps
from service.errors import ThetaError
from service.server.exchange import Exchange

ROUTE = "/v1/models/<ref>/predict"
# Beyond this much work, a request would keep others waiting.
MAX_CELLS = 500_000
CELLS_PER_ROW = 100
MAX_BODY_BYTES = 2**18
# A table is small within both. A larger one must be plain numbers, which are read in one sweep.
SMALL_BYTES, SMALL_CELLS = 2**14, 500
MAX_OPTIONS = 7
AHEAD_SECONDS = 0.005
CHECK_SECONDS = 1
_PATH = re.compile(ROUTE.replace("<ref>", "([^/]+)"))
_ACCEPTS_JSON = (None, b"*/*", b"application/json", b"application/json, text/plain, */*")
_NEEDED = access.scope_of(predictions.predict)


class Shortcut:
    def __init__(self, backend: Backend) -> None:
        self._cache = backend.cache
        self._max_bytes = min(backend.settings.max_upload_bytes, MAX_BODY_BYTES)
        self._checking: asyncio.Future[bool] | None = None

    async def answer(self, exchange: Exchange) -> bool:
        if not (path := _PATH.fullmatch(exchange.scope["path"])) or not self._is_plain(exchange):
            return False
        snapshot = self._peek(exchange.arrived_at) or await self._await_check(exchange.arrived_at)
        try:
            body = snapshot and self._predict(snapshot, path[1], exchange)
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
            and len(exchange.body) <= self._max_bytes
            and len(headers) == len(scope["headers"])  # No header is repeated.
            and b"origin" not in headers
            and b"content-encoding" not in headers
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

    def _predict(self, snapshot: Snapshot, ref: str, exchange: Exchange) -> bytes | None:
        secret = access.bearer(exchange.headers.get(b"authorization", b"").decode("latin-1"))
        key = snapshot.keys.get(keys.digest(secret))
        if not (key and _NEEDED and key.allows(_NEEDED)):
            return None
        served = self._cache.loaded.peek(snapshot.model_ids.get(ref, ""))
        if not (served and served.is_warm) or not (table := predictions.json_table(exchange.body)):
            return None
        if isinstance(table, dict) and (
            len(table) > MAX_OPTIONS or len(table.get("keep", ())) > SMALL_CELLS
        ):
            return None
        options, keep = predictions.options_of(table, {})
        rows = len(table if isinstance(table, list) else table["rows"])
        cells = rows * (served.cells_per_row(options, len(keep)) + CELLS_PER_ROW)
        if cells + served.cells_per_call(options) > MAX_CELLS:
            return None
        if (
            len(exchange.body) <= SMALL_BYTES
            and rows * (len(served.model.wanted) + len(keep)) <= SMALL_CELLS
        ):
            batch = actions.predict_table(served, table, options, keep)
        elif not keep and (chunk := served.reader.read_plain(table)):
            batch = actions.Batch(0, rows, served.predict(chunk, options), {})
        else:
            return None
        return dumps(predictions.render(served, batch))
