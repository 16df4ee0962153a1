"""A request's body for Flask's thread. a2wsgi's own copies each byte three times."""

import asyncio
import io
from collections import deque
from typing import Any

from service.server.exchange import Exchange


class BodyStream(io.RawIOBase):
    """Make it on the event loop. A read may give fewer bytes than were asked for."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange, self._loop = exchange, asyncio.get_running_loop()
        self._pieces = deque([exchange.body] if exchange.body else [])
        exchange.body = b""

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            return self.readall()
        while not (self._pieces or self._exchange.is_received):
            arriving = asyncio.run_coroutine_threadsafe(self._exchange.next_pieces(), self._loop)
            self._pieces += filter(None, arriving.result())
        piece = self._pieces.popleft() if self._pieces else b""
        if len(piece) > size:
            self._pieces.appendleft(piece[size:])
        return piece[:size]

    def readinto(self, buffer: Any) -> int:
        piece = self.read(len(buffer))
        buffer[: len(piece)] = piece
        return len(piece)
