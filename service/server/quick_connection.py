"""Answers a small prediction as it is parsed, which saves the cost of an ASGI task."""

import asyncio
import re
from typing import Any, ClassVar, cast

from service.server.connection import Connection
from service.server.gateway import Gateway
from service.server.shortcut import ROUTE, SMALL_BYTES

# A URL that is its own path, with nothing to unquote.
_URL = re.compile(ROUTE.replace("<ref>", r"[\w@.-]{1,200}").encode())


class QuickConnection(Connection):
    """Holds back from uvicorn a request that may have arrived whole, and tries the shortcut.

    If that declines, or the rest is still to come, uvicorn is given the parser's events late.
    """

    gateway: ClassVar[Gateway]
    _held: bytes | None = None
    _may_hold = _has_answered = False
    _unsent = b""
    # One timer outlasts many answers, since setting one for each is a large part of their cost.
    _keep_alive_timer: asyncio.TimerHandle | None = None
    _resting_since: float | None = None

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._keep_alive_timer:
            self._keep_alive_timer.cancel()

    def shutdown(self) -> None:
        self._send()
        super().shutdown()

    def feed(self, data: bytes | memoryview) -> None:
        self._send()
        self._resting_since = None
        self._may_hold, self._has_answered = len(data) <= SMALL_BYTES, False
        try:
            super().feed(data)
        finally:
            self._release()

    def rest(self) -> None:
        if not self._has_answered:
            return super().rest()
        self._resting_since = self.loop.time()
        if not self._keep_alive_timer:
            self._close_once_unused()
        return None

    def begin_request(self) -> None:
        # Only the first of a read, or a client that pipelines could keep the loop to itself.
        may_hold, self._may_hold = self._may_hold, False
        if may_hold and self._is_usual():
            self._held = b""
        else:
            super().begin_request()

    def on_body(self, body: bytes) -> None:
        if self._held is None:
            super().on_body(body)
        else:
            self._held += body

    def end_request(self) -> None:
        if self._held is not None and self._answer(self._held):
            self._held, self._has_answered = None, True
        else:
            self._release()
            super().end_request()

    def _close_once_unused(self) -> None:
        self._keep_alive_timer = None
        if self._resting_since is None:
            return
        if (left := self._resting_since + self.timeout_keep_alive - self.loop.time()) > 0:
            self._keep_alive_timer = self.loop.call_later(left, self._close_once_unused)
        else:
            self.timeout_keep_alive_handler()

    def _is_usual(self) -> bool:
        parser, headers = self.parser, dict(self.headers)
        return bool(
            _URL.fullmatch(self.url)
            and self.is_idle()
            and not (self.flow.write_paused or self.expect_100_continue)
            and parser.get_method() == b"POST"
            and parser.get_http_version() == "1.1"
            and parser.should_keep_alive()
            and len(headers) == len(self.headers)
            and b"host" in headers
            and b"content-length" in headers
        )

    def _answer(self, body: bytes) -> bool:
        scope = cast(dict[str, Any], self.scope)
        scope.update({"method": "POST", "path": self.url.decode(), "query_string": b""})
        if not (answer := self.gateway.answer_at_once(scope, body)):
            return False
        headers, reply = answer
        lines = map(b": ".join, (*self.server_state.default_headers, *headers))
        self._unsent += b"\r\n".join((b"HTTP/1.1 200 OK", *lines, b"", reply))
        # Requests that came together are all computed before any is sent: caches stay warm.
        self.loop.call_soon(self._send)
        return True

    def _send(self) -> None:
        reply, self._unsent = self._unsent, b""
        if reply and not self.transport.is_closing():
            self.transport.write(reply)

    def _release(self) -> None:
        if (body := self._held) is not None:
            self._held = None
            super().begin_request()
            if body:
                super().on_body(body)
