"""uvicorn's HTTP connection, with limits on a request's head, and refusals as problem documents."""

import asyncio
from http import HTTPStatus
from string import punctuation, whitespace
from typing import Any, ClassVar
from urllib.parse import quote_from_bytes

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from service.api import problems

MAX_LINE_BYTES = 4094
MAX_HEAD_BYTES = 2**17


class Connection(HttpToolsProtocol):
    """Each request finds it in its scope, under "connection"."""

    head_seconds: ClassVar[float]
    is_receiving = is_lost = is_stopping = False
    _head_timer: asyncio.TimerHandle | None = None
    _head_bytes = 0
    _is_in_first_line = True

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._await_head()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.is_lost = True
        self._stop_timer()

    def shutdown(self) -> None:
        self.is_stopping = True
        super().shutdown()

    def data_received(self, data: bytes | memoryview) -> None:
        super().data_received(b"")  # Stops the keep-alive timer.
        if self._is_in_first_line:
            data = self._quote_first_line(bytes(data))
        self._head_bytes += len(data)
        try:
            self.feed(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(bytes(data[upgrade.args[0] :]))
        except httptools.HttpParserError as error:
            self._refuse(400, str(error.__context__ or error))
        if self._head_bytes > MAX_HEAD_BYTES:
            self._refuse(431, f"its headers are over {MAX_HEAD_BYTES:,} bytes")
        elif self.is_idle():
            self.rest()

    def feed(self, data: bytes | memoryview) -> None:
        self.parser.feed_data(data)

    def rest(self) -> None:
        """After a read that leaves no request under way."""
        if not self._head_timer:
            self._await_head()

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        if len(self.parser.get_method()) + len(self.url) + len("  HTTP/1.1") > MAX_LINE_BYTES:
            self._refuse(414, f"its first line is over {MAX_LINE_BYTES} bytes")
            raise httptools.HttpParserError
        self._stop_timer()
        self._head_bytes, self.is_receiving, self._is_in_first_line = 0, True, False
        self.scope["connection"] = self  # type: ignore[typeddict-unknown-key]
        self.begin_request()

    def begin_request(self) -> None:
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        self.is_receiving, self._is_in_first_line = False, True
        self.end_request()

    def end_request(self) -> None:
        super().on_message_complete()
        if not self.pipeline:
            self.flow.resume_reading()  # Only a socket that is being read shows that it closed.

    def _quote_first_line(self, data: bytes) -> bytes:
        """curl sends `?target=größe` as it is typed, and the parser takes only ASCII."""
        self._is_in_first_line = (end := data.find(b"\n")) < 0
        if (line := data if end < 0 else data[:end]).isascii():
            return data
        return quote_from_bytes(line, punctuation + whitespace).encode() + data[len(line) :]

    def _decline_upgrade(self, rest: bytes) -> None:
        """Java's client offers HTTP/2 with every request, and the parser would skip its body."""
        if (method := self.parser.get_method()) == b"CONNECT":
            return self._refuse(400, "Theta is not a proxy")
        first = b"%s %s HTTP/%s" % (method, self.url, self.parser.get_http_version().encode())
        headers = (b"%s: %s" % header for header in self.headers if header[0] != b"upgrade")
        self.parser = httptools.HttpRequestParser(self)
        return self.data_received(b"\r\n".join([first, *headers, b"", rest]))

    def _refuse(self, status: int, reason: str) -> None:
        if self.transport.is_closing():
            return
        body = problems.document(status, "bad_http", f"The request cannot be read: {reason}.")
        head = (
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nconnection: close\r\n"
            f"content-type: {problems.MIMETYPE}\r\ncontent-length: {len(body)}\r\n\r\n"
        )
        self.transport.write(head.encode() + body)
        self.transport.close()

    def is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def _await_head(self) -> None:
        self._head_timer = self.loop.call_later(self.head_seconds, self.transport.abort)

    def _stop_timer(self) -> None:
        if self._head_timer:
            self._head_timer.cancel()
            self._head_timer = None
