"""The ASGI application: the shortcut if it applies, else Flask on a thread."""

from typing import Any

from a2wsgi import WSGIMiddleware

from service import logs
from service.actions import sweeping
from service.actions.backend import Backend
from service.api.app import create_app
from service.server.exchange import Exchange, Message, Receive, Send
from service.server.journal import Journal
from service.server.shortcut import Shortcut

# Threads for each kind of request, started as they are needed. One kind cannot use up another's.
LANES = {"health": 2, "waiting": 512, "transfer": 128, "other": 32}


class Gateway:
    def __init__(self, backend: Backend) -> None:
        self.journal, self._backend = Journal(), backend
        self._patience = backend.settings.stall_seconds
        self._shortcut = Shortcut(backend)
        self._flask = create_app(backend)
        self._lanes: dict[str, Any] = {
            lane: WSGIMiddleware(self._call_flask, threads, send_queue_size=4)
            for lane, threads in LANES.items()
        }

    def begin(self) -> None:
        """Called in each process after the fork, so that each has request ids and a sweeper."""
        self.journal = Journal()
        sweeping.start(self._backend)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        exchange = Exchange(scope, receive, send, self.journal.next_id(), self._patience)
        try:
            await exchange.receive_small_body()
            if not await self._shortcut.answer(exchange):
                await self._hand_to_flask(exchange)
        finally:
            self.journal.record(exchange)

    async def _hand_to_flask(self, exchange: Exchange) -> None:
        scope = exchange.scope
        scope["is_abandoned"] = lambda: exchange.is_gone or scope["connection"].is_stopping
        logs.request_id.set(exchange.id)
        await self._lanes[_lane(exchange)](scope, exchange.receive, exchange.send)

    def _call_flask(self, environ: Any, start_response: Any) -> Any:
        environ["wsgi.input_terminated"] = True  # Or a chunked body would be read as empty.
        return self._flask(environ, start_response)


def _lane(exchange: Exchange) -> str:
    if exchange.scope["path"] == "/healthz":
        return "health"
    if b"wait=" in exchange.scope["query_string"]:
        return "waiting"
    if not exchange.is_received or b"csv" in exchange.headers.get(b"accept", b""):
        return "transfer"
    return "other"
