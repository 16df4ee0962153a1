import json
import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from select import select

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families
from pytest import approx

from tests.running import KEY, LINE, ok, refusal, until

BROKEN_OFF = {
    "small": f"Content-Length: 9999\r\n\r\n{LINE}",
    "large": f"Content-Length: 9999999\r\n\r\n{LINE}",
    "chunked": f"Transfer-Encoding: chunked\r\n\r\n{len(LINE):x}\r\n{LINE}\r\n",
}


def begin(service, request_line, rest="\r\n"):
    connection = socket.create_connection(("127.0.0.1", service.port), timeout=60)
    head = f"{request_line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {KEY}\r\n"
    connection.sendall((head + rest).encode())
    return connection


def log_entries(service):
    *lines, _unfinished = service.log().split("\n")
    return [json.loads(line) for line in lines if line.startswith("{")]


def holds_scratch_file(service):
    """By their links, since psutil leaves out files that have no name."""
    for process in service.processes():
        for link in Path(f"/proc/{process.pid}/fd").glob("*"):
            with suppress(FileNotFoundError, ProcessLookupError):  # Closed meanwhile.
                if "theta-data/scratch" in str(link.readlink()):
                    return True
    return False


def uploads_refused(service):
    return [e.get("path") for e in log_entries(service) if e.get("status") == 400].count(
        "/v1/datasets"
    )


@pytest.mark.parametrize("way", BROKEN_OFF)
def test_an_upload_cut_short_stores_nothing(api, way):
    marker = api.get("/v1/datasets?limit=1")
    until(lambda: marker.headers["X-Request-Id"] in api.log())
    refused = uploads_refused(api)
    begin(api, "POST /v1/datasets", BROKEN_OFF[way]).close()
    until(lambda: uploads_refused(api) > refused)
    assert ok(api.get("/v1/datasets?limit=1")) == ok(marker)


def test_stalled_uploads_and_waiting_clients_stop_nothing(start, database):
    service = start(**database)
    model = service.fit()
    job = service.endless_job(model["dataset"])
    with ExitStack() as connections:
        for _ in range(100):
            connections.enter_context(begin(service, f"GET /v1/jobs/{job['id']}?wait=3600"))
            for rest in BROKEN_OFF.values():
                connections.enter_context(begin(service, "POST /v1/datasets", rest))
        answer = service.post(f"/v1/models/{model['id']}/predict", data="x\n5\n", timeout=90)
        assert ok(answer)["predictions"] == approx([11])
        until(lambda: service.get("/readyz", timeout=90).ok)


def test_a_stalled_client_is_dropped_in_the_end(start, database):
    service = start("--no-worker", THETA_STALL_SECONDS=3, **database)
    in_headers = begin(service, "GET /v1/models", rest="")
    in_body = begin(service, "POST /v1/datasets", BROKEN_OFF["large"])
    with in_headers, in_body:
        assert in_headers.recv(1) == b""
        assert b"incomplete_body" in in_body.makefile("rb").read()


def test_a_body_that_only_drips_is_dropped_too(start):
    service = start("--no-worker", THETA_STALL_SECONDS=3)
    with begin(service, "POST /v1/datasets", BROKEN_OFF["large"]) as connection:
        until(lambda: select([connection], [], [], 0.2)[0] or not connection.send(b"1"))
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_a_request_that_is_not_good_http_gets_a_problem_too(api):
    assert "4094" in refusal(api.get("/v1/models?name=" + "a" * 5000), 414)
    with begin(api, "GET /v1/models", "Bad \xff Header: 1\r\n\r\n") as connection:
        assert b'"code":"bad_http"' in connection.makefile("rb").read()


def test_a_large_request_may_follow_another_at_once(api):
    body = "x,y\n" + "1,2\n" * 100_000
    head = f"Authorization: Bearer {KEY}\r\nContent-Length: {len(body)}\r\nConnection: close"
    with begin(api, f"GET /v1/jobs/{api.fit()['job']}") as connection:
        connection.recv(1, socket.MSG_PEEK)
        connection.sendall(
            f"POST /v1/datasets HTTP/1.1\r\nHost: a\r\n{head}\r\n\r\n{body}".encode()
        )
        assert b'"rows":100000' in connection.makefile("rb").read()


def test_a_client_that_leaves_during_a_long_reply_frees_its_thread(api):
    path, body = f"/v1/models/{api.fit()['id']}/predict", "x\n" + "1.234567\n" * 900_000
    rest = f"Accept: text/csv\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    with begin(api, f"POST {path}", rest) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
        assert holds_scratch_file(api)
    until(lambda: not holds_scratch_file(api))


def test_a_client_that_is_still_sending_gets_its_refusal(api):
    reply = api.post("/v1/datasets", data=b"1" * 20_000_000, headers={"Authorization": None})
    assert (reply.status_code, reply.headers["Connection"]) == (401, "close")


def metrics(service):
    families = text_string_to_metric_families(service.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_metrics_add_up_over_the_processes(api):
    api.fit(name="measured")
    for _ in range(12):
        url = f"{api.url}/v1/models/measured/predict"
        ok(requests.post(url, json=[{"x": 1}, {"x": 2}], headers=api.http.headers))
    # A request is counted after its reply is sent.
    timed = "theta_request_seconds_count", "POST", "/v1/models/<ref>/predict", "200"
    until(lambda: metrics(api).get(timed, 0) >= 12)
    found = metrics(api)
    assert found["theta_predictions_total", "measured@1"] == 24
    assert found["theta_jobs", "queued"] == 0
    assert found["theta_job_seconds", "100", "running"] > 0


def test_a_request_is_logged_under_its_id_and_without_its_cells(api):
    reply = api.ask(api.fit()["id"], [{"x": "a-private-cell"}])
    id = reply.headers["X-Request-Id"]
    [entry] = until(lambda: [e for e in log_entries(api) if e.get("request_id") == id])
    assert (entry["method"], entry["status"]) == ("POST", 422)
    assert "a-private-cell" not in api.log()


def test_headers_without_end_are_refused(api):
    with begin(api, "GET /v1/models", "Long: " + "a" * 140_000) as connection:
        assert connection.recv(12) == b"HTTP/1.1 431"


def test_an_offer_of_http_2_does_not_lose_the_body(api):
    offer = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk"
    rest = f"{offer}\r\nContent-Length: {len(LINE)}\r\n\r\n{LINE}"
    with begin(api, "POST /v1/datasets", rest) as connection:
        assert connection.recv(12) == b"HTTP/1.1 201"


def test_a_query_may_hold_raw_utf_8_as_curl_sends_it(api):
    rest = f"Connection: close\r\nContent-Length: {len(LINE)}\r\n\r\n{LINE}"
    with begin(api, "POST /v1/datasets?columns=größe,y&header=true", rest) as connection:
        assert '"name":"größe"' in connection.makefile("rb").read().decode()
