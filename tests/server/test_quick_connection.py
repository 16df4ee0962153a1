import json
import random
import socket
from contextlib import ExitStack
from http.client import parse_headers

import pytest
from pytest import approx

from tests.running import KEY, until


@pytest.fixture(scope="module")
def model(api):
    return api.fit()["id"]


def message(model, x, more=""):
    body = json.dumps([{"x": x}])
    head = f"POST /v1/models/{model}/predict HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {KEY}\r\n"
    return f"{head}{more}Content-Length: {len(body)}\r\n\r\n{body}".encode()


def connect(api):
    connection = socket.create_connection(("127.0.0.1", api.port), timeout=90)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def read_reply(file):
    status, headers = int(file.readline().split()[1]), parse_headers(file)
    return status, headers, json.loads(file.read(int(headers["Content-Length"])))


def test_replies_keep_their_order_however_requests_are_cut_or_joined(api, model):
    chance = random.Random(0)
    with connect(api) as connection, connection.makefile("rb") as file:
        for _ in range(150):
            xs = chance.choices([1, 2, 3, 4, "bad"], k=chance.choice([1, 1, 3]))
            sent = b"".join(message(model, x) for x in xs)
            cut = chance.choice([0, len(sent) - 3, chance.randrange(len(sent))])
            connection.sendall(sent[:cut])
            connection.sendall(sent[cut:])
            for x in xs:
                status, _, reply = read_reply(file)
                assert status == (422 if x == "bad" else 200)
                assert x == "bad" or reply["predictions"] == approx([2 * x + 1])


def test_each_reply_is_logged_and_a_request_to_close_is_honoured(api, model):
    with connect(api) as connection, connection.makefile("rb") as file:
        ids = set()
        for more in [""] * 20 + ["Connection: close\r\n"]:
            connection.sendall(message(model, 1, more))
            ids.add(read_reply(file)[1]["X-Request-Id"])
        assert file.read() == b""
    assert len(ids) == 21
    until(lambda: all(api.log().count(f'"{each}"') == 1 for each in ids))


def test_a_second_host_is_refused(api, model):
    with connect(api) as connection, connection.makefile("rb") as file:
        for more, status in [("", 200)] * 5 + [("Host: b\r\n", 400)]:
            connection.sendall(message(model, 1, more))
            assert read_reply(file)[0] == status


def test_requests_that_come_together_each_get_their_own_reply(api, model):
    chance = random.Random(1)
    with ExitStack() as stack:
        connections = [stack.enter_context(connect(api)) for _ in range(24)]
        files = [stack.enter_context(each.makefile("rb")) for each in connections]
        for _ in range(20):
            xs = [chance.choice([chance.random(), chance.random(), "bad"]) for _ in connections]
            for connection, x in zip(connections, xs, strict=True):
                connection.sendall(message(model, x))
            with connect(api) as leaver:
                leaver.sendall(message(model, "bad"))
            for file, x in zip(files, xs, strict=True):
                status, _, reply = read_reply(file)
                assert status == (422 if x == "bad" else 200)
                assert x == "bad" or reply["predictions"] == approx([2 * x + 1])
    assert "Traceback" not in api.log()
