"""gunicorn's ASGI worker, with five gaps closed. Each has a test in tests/server.

This leans on gunicorn's private names, which is why pyproject.toml caps its version.
"""

import asyncio
from http import HTTPStatus
from typing import Any

from gunicorn.asgi.protocol import ASGIProtocol
from gunicorn.workers import gasgi

from service.api import problems

MOST_EARLY_BYTES = 2**16


class Connection(ASGIProtocol):  # type: ignore[misc]
    _early = b""

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        self.worker.connections.add(self)
        # gunicorn would wait for the first request's headers for ever.
        self._keepalive_handle = self.worker.loop.call_later(self.cfg.timeout, self.close_if_idle)

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        self.worker.connections.discard(self)
        self.resume_writing()  # Or a reply that waits for the client to read would never wake.

    def data_received(self, data: bytes) -> None:
        """Holds back a request that comes before the last one is tidied up.

        gunicorn keeps only 64 KiB of such a request, and drops the connection if there is more.
        """
        if self._early:
            data, self._early = self._early + data, b""
        if self._callback_parser and self._callback_parser.is_complete:
            self._early = data
            if len(data) > MOST_EARLY_BYTES:
                self._pause_reading()
        elif data:
            super().data_received(data)

    def _resume_reading(self) -> None:
        super()._resume_reading()
        if self._early:
            self.worker.loop.call_soon(self.data_received, b"")

    def _send_error_response(self, status: int, message: str, extra_headers: Any = ()) -> None:
        """gunicorn's own refusals, such as that of a long URL, are problem documents too."""
        body = problems.document(status, "bad_http", f"The request cannot be read: {message}.")
        headers = {"Content-Type": problems.MIMETYPE, "Content-Length": len(body)}
        headers |= {"Connection": "close", **dict(extra_headers)}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n{lines}\r\n"
        self._safe_write(head.encode() + body)

    def close_if_idle(self) -> None:
        if self._current_request is None:
            self._keepalive_timeout()


class Worker(gasgi.ASGIWorker):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.connections: set[Connection] = set()
        gasgi.ASGIProtocol = Connection  # There is no setting for it.
        ASGIProtocol._check_h1c_protocol_available()  # Asked of a subclass, it finds no C parser.

    async def _shutdown(self) -> None:
        # gunicorn would give idle connections the whole time that is meant for requests.
        for connection in list(self.connections):
            connection.close_if_idle()
        await super()._shutdown()
