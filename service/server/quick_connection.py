"""Answers a small prediction straight from the parser, which saves the cost of an ASGI task."""

import asyncio
import re
from typing import Any, ClassVar, cast

from service.server.connection import Connection
from service.server.gateway import Gateway
from service.server.lockstep import Lockstep, Steps, finish
from service.server.shortcut import ROUTE, SMALL_BYTES

# A URL that is its own path, with nothing to unquote.
_URL = re.compile(ROUTE.replace("<ref>", r"[\w@.-]{1,200}").encode())


class QuickConnection(Connection):
    """Holds back from uvicorn a request that may have arrived whole, and tries the shortcut.

    If that declines, or the rest is still to come, uvicorn is given the parser's events late.
    """

    gateway: ClassVar[Gateway]
    _lockstep: ClassVar = Lockstep()
    _held: bytes | None = None
    _may_hold = _has_answered = False
    _answering: Steps[None] | None = None
    # One timer outlasts many answers, since setting one for each is a large part of their cost.
    _keep_alive_timer: asyncio.TimerHandle | None = None
    _resting_since: float | None = None

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._keep_alive_timer:
            self._keep_alive_timer.cancel()

    def shutdown(self) -> None:
        self._settle()
        super().shutdown()

    def data_received(self, data: bytes | memoryview) -> None:
        self._settle()
        super().data_received(data)

    def on_message_begin(self) -> None:
        self._settle()
        super().on_message_begin()

    def feed(self, data: bytes | memoryview) -> None:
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
        if self._held is None:
            super().end_request()
        else:
            self._answering, self._held, self._has_answered = self._answer(self._held), None, True
            self._lockstep.add(self._answering, self.loop)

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

    def _answer(self, body: bytes) -> Steps[None]:
        if self.transport.is_closing():
            return
        scope = cast(dict[str, Any], self.scope)
        scope.update({"method": "POST", "path": self.url.decode(), "query_string": b""})
        if not (answer := (yield from self.gateway.answer_at_once(scope, body))):
            self._held, self._has_answered, self._resting_since = body, False, None
            self._release()
            super().end_request()
            return
        yield
        headers, reply = answer
        lines = map(b": ".join, (*self.server_state.default_headers, *headers))
        self.transport.write(b"\r\n".join((b"HTTP/1.1 200 OK", *lines, b"", reply)))

    def _settle(self) -> None:
        """Before anything else happens on this connection, lest replies change their order."""
        if steps := self._answering:
            self._answering = None
            finish(steps)

    def _release(self) -> None:
        if (body := self._held) is not None:
            self._held = None
            super().begin_request()
            if body:
                super().on_body(body)
