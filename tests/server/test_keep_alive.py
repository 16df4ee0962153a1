"""A connection that the shortcut has answered is closed once it rests, and only then."""

import asyncio
import socket
from types import SimpleNamespace

import pytest
from uvicorn import Config
from uvicorn.server import ServerState

from service.server.quick_connection import QuickConnection

REQUEST = b"POST /v1/models/m/predict HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n[]"
KEEP_ALIVE_SECONDS = 0.05


def answer_at_once(scope, body):
    yield
    return [], b"{}"


class Answering(QuickConnection):
    head_seconds = 600
    gateway = SimpleNamespace(answer_at_once=answer_at_once)


@pytest.mark.parametrize("is_resting", [True, False])
def test_only_a_resting_connection_is_closed(is_resting):
    async def closes():
        loop, (ours, theirs) = asyncio.get_running_loop(), socket.socketpair()
        config = Config(
            lambda scope, receive, send: None,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            log_config=None,
        )
        connection = Answering(config, ServerState(), {})
        transport, _ = await loop.connect_accepted_socket(lambda: connection, ours)
        connection.data_received(REQUEST)
        connection.data_received(REQUEST if is_resting else REQUEST[:20])
        for _ in range(2000 if is_resting else 4):
            if not transport.is_closing():
                await asyncio.sleep(KEEP_ALIVE_SECONDS)
        is_closed = transport.is_closing()
        transport.abort()
        theirs.close()
        return is_closed

    assert asyncio.run(closes()) == is_resting
