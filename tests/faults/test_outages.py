"""A database that goes away or is locked, and a server that is told to stop."""

import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import psutil
import requests
from pytest import approx

from tests.postgres import Postgres
from tests.running import ENDLESS, KEY, LINE, family, ok, refusal, until


def post_alone(service, path, **options):
    return requests.post(service.url + path, headers=service.http.headers, timeout=90, **options)


def test_all_recovers_when_postgres_comes_back(start, postgres):
    with Postgres() as server, ThreadPoolExecutor() as pool:
        service = start(THETA_DATABASE_URL=server.url())
        model, processes = service.fit(), service.processes()
        body = {"dataset": model["dataset"], "target": "y", **ENDLESS}
        waiting = pool.submit(post_alone, service, "/v1/jobs?wait=60", json=body)
        [job] = until(lambda: ok(service.get("/v1/jobs?state=running"))["items"])

        server.stop()
        until(lambda: service.get("/readyz").status_code == 503)
        assert waiting.result().status_code == 202  # It was stored, so a retry would be a twin.
        for reply in (
            service.get("/v1/models"),
            service.post("/v1/datasets", data=LINE),
            service.ask(model["id"], [{"x": 5}]),
        ):
            assert "database" in refusal(reply, 503)
            assert reply.headers["Retry-After"]
        assert service.get("/healthz").ok

        server.start()
        until(lambda: service.get("/readyz").ok)
        assert service.predict(model["id"], [{"x": 5}])["predictions"] == approx([11])
        cancelled = ok(service.post(f"/v1/jobs/{job['id']}/cancel"))
        assert (cancelled["state"], cancelled["attempts"]) == ("cancelled", 1)
        assert service.fit()["theta"] == approx([1, 2])
        assert service.processes() == processes


def test_a_postgres_that_hangs_does_not_hang_predictions(start, postgres):
    service = start(THETA_WEB_PROCESSES=1, THETA_DATABASE_URL=postgres.new_database())
    model = service.fit()["id"]
    service.predict(model, [{"x": 5}])
    frozen = family(
        psutil.Process(int((postgres.home / "data/postmaster.pid").read_text().split()[0]))
    )
    with ExitStack() as thaw:
        for process in frozen:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
                thaw.callback(process.resume)
        path = f"/v1/models/{model}/predict"
        until(lambda: service.post(path, json=[{"x": 5}], timeout=30).status_code == 503)
    assert service.predict(model, [{"x": 5}])["predictions"] == approx([11])


def test_writers_that_wait_for_sqlites_lock_stop_no_reader(start):
    service = start(THETA_WEB_PROCESSES=1)
    model, file = service.fit(), service.home / "theta-data/theta.db"
    scratch = file.with_name("scratch")
    with ThreadPoolExecutor(20) as pool:
        with closing(sqlite3.connect(file, timeout=30)) as intruder:
            intruder.execute("BEGIN IMMEDIATE")
            sent = [pool.submit(post_alone, service, "/v1/datasets", data=LINE) for _ in range(20)]
            until(lambda: len(list(scratch.glob("*/table"))) == 20)
            assert service.predict(model["id"], [{"x": 5}])["predictions"] == approx([11])
            assert len(ok(service.get("/v1/datasets"))["items"]) == 1
        assert [each.result().status_code for each in sent] == [201] * 20


def test_sigterm_lets_a_request_finish_and_hands_the_job_back(start, database):
    service = start(THETA_LEASE_SECONDS=3600, **database)
    job = service.endless_job()
    until(lambda: ok(service.get(f"/v1/jobs/{job['id']}"))["progress"])
    body = b"x,y\n" + b"1,2\n" * 300_000
    head = f"POST /v1/datasets HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {KEY}\r\n"
    with socket.create_connection(("127.0.0.1", service.port), timeout=60) as connection:
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body[:-10])
        until(lambda: any((service.home / "theta-data/scratch").iterdir()))
        service.server.terminate()
        until(lambda: "worker stopped" in service.log())
        connection.sendall(body[-10:])
        assert connection.recv(12) == b"HTTP/1.1 201"
    assert service.server.wait(60) == 0
    service.start()
    until(lambda: ok(service.get(f"/v1/jobs/{job['id']}"))["attempts"] == 2)
    assert ok(service.get("/v1/datasets"))["items"][0]["rows"] == 300_000
