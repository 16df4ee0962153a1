"""Each request's id, its line in the log and its part in the metrics."""

import asyncio
import itertools
import logging
import secrets
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPMethod

import orjson

from service import metrics
from service.server.exchange import Request

FLUSH_SECONDS = 0.1
# Lines of several processes cannot be mixed by a pipe in writes up to this size.
WHOLE_WRITE_BYTES = 4096
_METHODS = frozenset(HTTPMethod.__members__)
_PROBES = ("/healthz", "/readyz")


class AccessLog:
    """Writes its own lines, in batches: `logging` takes as long over one as a prediction does."""

    def __init__(self) -> None:
        self._ids = map(f"{secrets.token_hex(4)}-{{:x}}".format, itertools.count())
        self._is_logging = logging.getLogger(__name__).isEnabledFor(logging.INFO)
        self._lines = bytearray()
        self._is_flush_due = False

    def next_id(self) -> str:
        return next(self._ids)

    def record(self, request: Request) -> None:
        scope, seconds = request.scope, time.monotonic() - request.arrived_at
        method = scope["method"] if scope["method"] in _METHODS else "OTHER"
        metrics.requests(method, scope.get("route", "none"), request.status).observe(seconds)
        if self._is_logging and not (request.status == 200 and scope["path"] in _PROBES):
            entry = {
                "time": datetime.now(UTC),
                "level": "info",
                "event": "request",
                "request_id": request.id,
                "method": method,
                "path": scope["path"][:200],
                "status": request.status,
                "microseconds": int(seconds * 1e6),
            }
            self._add(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))

    def _add(self, line: bytes) -> None:
        if len(self._lines) + len(line) > WHOLE_WRITE_BYTES:
            self.flush()
        self._lines += line
        if not self._is_flush_due:
            self._is_flush_due = True
            asyncio.get_running_loop().call_later(FLUSH_SECONDS, self._flush_on_time)

    def _flush_on_time(self) -> None:
        self._is_flush_due = False
        self.flush()

    def flush(self) -> None:
        lines, self._lines = self._lines, bytearray()
        with suppress(OSError):  # As `logging` does: a full disk must not fail a request.
            sys.stderr.buffer.write(lines)
            sys.stderr.buffer.flush()
