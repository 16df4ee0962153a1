"""The ASGI application: the shortcut if it applies, else Flask on a thread."""

from collections.abc import Sequence
from typing import Any

from a2wsgi import WSGIMiddleware

from service import abandonment, logs, pages
from service.actions import sweeping
from service.actions.backend import Backend
from service.api.app import create_app
from service.server.access_log import AccessLog
from service.server.body_stream import BodyStream
from service.server.exchange import Exchange, Header, Message, Receive, Request, Send
from service.server.lockstep import Steps
from service.server.pools import THREADS, pool_of
from service.server.shortcut import Shortcut


class Gateway:
    def __init__(self, backend: Backend) -> None:
        self.access_log, self._backend = AccessLog(), backend
        self._stall_seconds = backend.settings.stall_seconds
        self._shortcut = Shortcut(backend)
        self._flask = create_app(backend, pages.routes)
        self._pools: dict[str, Any] = {
            pool: WSGIMiddleware(self._call_flask, threads, send_queue_size=4)
            for pool, threads in THREADS.items()
        }

    def begin(self) -> None:
        """Called in each process after the fork, so that each has request ids and a sweeper."""
        self.access_log = AccessLog()
        sweeping.start(self._backend)

    def answer_at_once(
        self, scope: Message, body: bytes
    ) -> Steps[tuple[Sequence[Header], bytes] | None]:
        """The headers and body of a 200, for a request that needs no waiting and so no task."""
        request = Request(scope, self.access_log.next_id(), body)
        if not (reply := (yield from self._shortcut.answer_at_once(request))):
            return None
        yield
        headers = request.accept(reply)
        self.access_log.record(request)
        return headers, reply

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        exchange = Exchange(scope, receive, send, self.access_log.next_id(), self._stall_seconds)
        try:
            await exchange.receive_small_body()
            if not await self._shortcut.answer(exchange):
                await self._hand_to_flask(exchange)
        finally:
            self.access_log.record(exchange)

    async def _hand_to_flask(self, exchange: Exchange) -> None:
        scope = exchange.scope
        scope["is_abandoned"] = lambda: exchange.is_gone or scope["connection"].is_stopping
        scope["body"] = BodyStream(exchange)
        logs.request_id.set(exchange.id)
        with abandonment.checking(exchange.raise_if_gone):
            await self._pools[pool_of(exchange)](scope, None, exchange.send)

    def _call_flask(self, environ: Any, start_response: Any) -> Any:
        environ["wsgi.input"] = environ["asgi.scope"].pop("body")
        environ["wsgi.input_terminated"] = True  # Or a chunked body would be read as empty.
        return self._flask(environ, start_response)
