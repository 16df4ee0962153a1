"""The client behind a network that loses things."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest
import requests
from pytest import approx

from tests.running import KEY
from theta import Client, ThetaError

LINE = pl.DataFrame({"x": [1, 2, 3], "y": [3, 5, 7]})
pytestmark = pytest.mark.filterwarnings("ignore::theta.ThetaWarning")


class Lossy(BaseHTTPRequestHandler):
    """Passes every request on, and spoils every other reply."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with requests.Session() as session:
            session.trust_env = False
            url, headers = self.server.target + self.path, dict(self.headers)
            reply = session.request(self.command, url, headers=headers, data=body)
        self.server.count += 1
        fault = self.server.fault if self.server.count % 2 else None
        if fault == "nothing":
            return
        self.send_response(502 if fault == "502" else reply.status_code)
        self.send_header("Content-Type", reply.headers.get("Content-Type", ""))
        self.send_header("Content-Length", str(len(reply.content)))
        self.end_headers()
        self.wfile.write(reply.content[: -5 if fault == "cut" else None])

    do_GET = do_POST = do_DELETE = relay  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def lossy(api):
    with ThreadingHTTPServer(("127.0.0.1", 0), Lossy) as server:
        server.target, server.count, server.url = (
            api.url,
            0,
            f"http://127.0.0.1:{server.server_port}",
        )
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("fault", ["nothing", "cut", "502"])
def test_a_lost_reply_makes_nothing_twice(api, lossy, fault):
    def counts():
        with Client(api.url, KEY) as direct:
            return [len(listed()) for listed in (direct.datasets, direct.jobs, direct.models)]

    lossy.fault, before = fault, counts()
    with Client(lossy.url, KEY) as client:
        answers = client.train(LINE, target="y").predict(LINE)
    assert answers["prediction"].to_list() == approx([3, 5, 7])
    assert counts() == [count + 1 for count in before]


def test_with_no_retries_the_error_says_what_to_check(lossy):
    lossy.fault = "nothing"
    with Client(lossy.url, KEY, retries=0) as client, pytest.raises(ThetaError) as caught:
        client.models()
    assert caught.value.code == "unreachable"
    assert "THETA_URL" in caught.value.detail
