"""One request and its reply, as ASGI messages."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from service.abandonment import AbandonedError
from service.errors import BadRequestError

Header = tuple[bytes, bytes]
Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

# A body up to this size arrives before a thread is taken, so that a slow client holds none.
SMALL_BYTES = 2**20
LINGER_SECONDS = 2
MIN_BYTES_PER_SECOND = 500


class Request:
    """All that the shortcut and the log need."""

    def __init__(self, scope: Message, request_id: str, body: bytes | None = None) -> None:
        self.arrived_at = time.monotonic()
        self.scope, self.id = scope, request_id
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.body, self.is_received = body or b"", body is not None
        self.status = 499  # The client left before there was a reply.

    def accept(self, reply: bytes) -> tuple[Header, ...]:
        """Notes a success, and gives the headers for its JSON."""
        self.status = 200
        return (
            (b"content-type", b"application/json"),
            (b"content-length", b"%d" % len(reply)),
            (b"x-content-type-options", b"nosniff"),
            (b"x-request-id", self.id.encode()),
        )


class Exchange(Request):
    def __init__(
        self, scope: Message, receive: Receive, send: Send, request_id: str, stall_seconds: float
    ) -> None:
        super().__init__(scope, request_id)
        self._receive, self._send = receive, send
        self._stall_seconds = self._credit = stall_seconds

    @property
    def is_gone(self) -> bool:
        return bool(self.scope["connection"].is_lost)

    def raise_if_gone(self) -> None:
        if self.is_gone:
            raise AbandonedError

    async def receive_small_body(self) -> None:
        # Nothing is read of a body known to be large: the key is checked first.
        if int(self.headers.get(b"content-length", 0)) > SMALL_BYTES:
            return
        # The route meets the same error when it reads, and reports it.
        with suppress(BadRequestError):
            self.body = b"".join(await self.next_pieces())

    async def next_pieces(self) -> list[bytes]:
        """All of a small body, or about that much of a large one."""
        pieces, size = [], 0
        while not self.is_received and size <= SMALL_BYTES:
            pieces.append(piece := await self._next_piece())
            size += len(piece)
        return pieces

    async def _next_piece(self) -> bytes:
        began = time.monotonic()
        message = await self._next_message()
        if not message or message["type"] != "http.request":
            raise BadRequestError(
                "incomplete_body", "The body stopped before its end. Send it again."
            )
        self.is_received = not message["more_body"]
        piece: bytes = message["body"]
        # Each byte extends the deadline a little, so a very slow body times out too.
        earned = len(piece) / MIN_BYTES_PER_SECOND - (time.monotonic() - began)
        self._credit = min(self._credit + earned, self._stall_seconds)
        return piece

    async def _next_message(self) -> Message | None:
        if not self.scope["connection"].is_receiving:
            return await self._receive()  # It has all arrived, and a timer takes microseconds.
        if self._credit > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._credit):
                    return await self._receive()
            self._credit = 0
        return None

    async def send(self, message: Message) -> None:
        """Once the client stops reading, the rest is dropped, so that the thread is set free."""
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message["headers"].append((b"x-request-id", self.id.encode()))
            if not self.is_received:
                message["headers"].append((b"connection", b"close"))
        elif not (message.get("more_body") or self.is_received):
            await self._linger()
        try:
            async with asyncio.timeout(self._stall_seconds):
                await self._send(message)
        except TimeoutError:
            self.scope["connection"].transport.abort()

    async def send_json(self, body: bytes) -> None:
        headers = self.accept(body)
        await self._send({"type": "http.response.start", "status": 200, "headers": headers})
        await self._send({"type": "http.response.body", "body": body})

    async def _linger(self) -> None:
        """Closing on unread bytes resets the connection, and the client could lose the refusal."""
        with suppress(TimeoutError, BadRequestError):
            async with asyncio.timeout(LINGER_SECONDS):
                while not self.is_received:
                    await self._next_piece()
