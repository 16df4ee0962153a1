"""Large work holds up nothing small, and ends when its client leaves."""

import gzip
import socket
from contextlib import ExitStack

import pytest
from pytest import approx

from tests.running import KEY, LINE, ok, until

# Far more rows than could be read while a test runs, in a body that is small.
ENDLESS = gzip.compress(b"x,y\n") + gzip.compress(b"1.5,2\n" * 10**6) * 300


def send(service, path, body):
    connection = socket.create_connection(("127.0.0.1", service.port), timeout=90)
    head = f"POST {path} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {KEY}\r\n"
    connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
    return connection


@pytest.mark.parametrize("path", ["/v1/datasets", "/v1/models/line/predict"])
def test_large_files_hold_up_nothing_small_and_stop_when_abandoned(start, path):
    service = start(THETA_WEB_PROCESSES=1)
    service.fit(name="line")
    scratch = service.home / "theta-data/scratch"
    with ExitStack() as clients:
        for _ in range(40):
            clients.enter_context(send(service, path, ENDLESS))
        until(lambda: len(list(scratch.iterdir())) >= 40)
        until(lambda: service.get("/readyz", timeout=90).ok)
        assert ok(service.post("/v1/datasets", data=LINE, timeout=90))["rows"] == 4
        answer = service.post("/v1/models/line/predict", data="x\n5\n", timeout=90)
        assert ok(answer)["predictions"] == approx([11])
    until(lambda: service.log().count('"status":408') == 40)
    assert not list(scratch.iterdir())
    assert len(ok(service.get("/v1/datasets"))["items"]) == 2
