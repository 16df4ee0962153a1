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
from service.server.exchange import Exchange, Request
from service.server.lockstep import Steps, finish
from service.table import Chunk

ROUTE = "/v1/models/<ref>/predict"
# Beyond this much work, a request would keep others waiting.
MAX_CELLS = 500_000
CELLS_PER_ROW = 100
MAX_BODY_BYTES = 2**20
# A table is small within both. A larger one may hold only so much that is not plain numbers,
# with each distinct cell counted once.
SMALL_BYTES, SMALL_CELLS = 2**14, 500
MAX_OPTIONS = 7
AHEAD_SECONDS = 0.008
CHECK_SECONDS = 1
_PATH = re.compile(ROUTE.replace("<ref>", "([^/]+)"))
_ACCEPTS_JSON = (None, b"*/*", b"application/json", b"application/json, text/plain, */*")
_NEEDED = access.scope_of(predictions.predict)


class Shortcut:
    def __init__(self, backend: Backend) -> None:
        self._cache = backend.cache
        self._max_bytes = min(backend.settings.max_upload_bytes, MAX_BODY_BYTES)
        self._checking: asyncio.Future[bool] | None = None
        self._turn = asyncio.Lock()

    def answer_at_once(self, request: Request) -> Steps[bytes | None]:
        """For a small body, when the cache can be trusted as it is."""
        if (ref := self._ref_if_plain(request)) and (snapshot := self._peek(request.arrived_at)):
            return (yield from self._try(snapshot, ref, request))
        return None

    async def answer(self, exchange: Exchange) -> bool:
        if "is_tried" in exchange.scope or not (ref := self._ref_if_plain(exchange)):
            return False
        snapshot = self._peek(exchange.arrived_at) or await self._await_check(exchange.arrived_at)
        if not snapshot:
            return False
        if len(exchange.body) <= SMALL_BYTES:
            body = finish(self._try(snapshot, ref, exchange))
        else:
            # One for each round of the loop, so that a small request never waits for a row of them.
            async with self._turn:
                await asyncio.sleep(0)
                if exchange.is_gone:
                    return True
                body = finish(self._try(snapshot, ref, exchange))
        if body:
            await exchange.send_json(body)
        return bool(body)

    def _ref_if_plain(self, request: Request) -> str | None:
        scope, headers = request.scope, request.headers
        path = _PATH.fullmatch(scope["path"])
        is_plain = (
            scope["method"] == "POST"
            and not scope["query_string"]
            and request.is_received
            and len(request.body) <= self._max_bytes
            and len(headers) == len(scope["headers"])  # No header is repeated.
            and b"origin" not in headers
            and b"content-encoding" not in headers
            and headers.get(b"accept") in _ACCEPTS_JSON
            and b"multipart" not in headers.get(b"content-type", b"").lower()
        )
        return path[1] if path and is_plain else None

    def _try(self, snapshot: Snapshot, ref: str, request: Request) -> Steps[bytes | None]:
        request.scope["is_tried"] = True
        try:
            body = yield from self._predict(snapshot, ref, request)
        except Exception:
            return None
        if body:
            request.scope["route"] = ROUTE
        return body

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

    def _start_check(self) -> asyncio.Future[bool]:
        if self._checking is None or self._checking.done():
            self._checking = asyncio.get_running_loop().run_in_executor(None, self._check)
        return self._checking

    def _check(self) -> bool:
        with suppress(ThetaError):
            return bool(self._cache.get(time.monotonic() + AHEAD_SECONDS))
        return False

    def _predict(self, snapshot: Snapshot, ref: str, request: Request) -> Steps[bytes | None]:
        secret = access.bearer(request.headers.get(b"authorization", b"").decode("latin-1"))
        key = snapshot.keys.get(keys.digest(secret))
        if not (key and _NEEDED and key.allows(_NEEDED)):
            return None
        served = self._cache.served(snapshot, ref, key.models)
        if not (served and served.is_warm):
            return None
        yield
        if not (table := predictions.json_table(request.body)):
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
        yield
        chunk: Chunk | None = None
        is_small = rows * (len(served.model.wanted) + len(keep)) <= SMALL_CELLS
        if is_small and len(request.body) <= SMALL_BYTES:
            chunk = served.reader.read(table)
        elif not keep:
            chunk = served.reader.read_quickly(table, SMALL_CELLS, SMALL_BYTES)
        if chunk is None:
            return None
        kept = actions.kept_cells(table, keep) if keep else {}
        yield
        batch = actions.Batch(0, chunk.rows, served.predict(chunk, options), kept)
        yield
        return dumps(predictions.render(served, batch))
