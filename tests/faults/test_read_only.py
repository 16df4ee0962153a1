"""A Postgres that answers, but takes no writes."""

import psycopg
import pytest
from pytest import approx

from tests.postgres import Postgres
from tests.running import LINE, ok, refusal, until


def administer(server, *statements):
    with psycopg.connect(server.url(), autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


def by_setting(server):
    setting = "ALTER SYSTEM SET default_transaction_read_only"
    administer(server, f"{setting} = on", "SELECT pg_reload_conf()")
    return f"{setting} = off", "SELECT pg_reload_conf()"


def as_standby(server):
    server.stop()
    (server.home / "data/standby.signal").touch()
    server.start()
    return ["SELECT pg_promote()"]


@pytest.mark.parametrize("make_read_only", [by_setting, as_standby])
def test_a_read_only_server_is_an_outage_that_passes(start, postgres, make_read_only):
    with Postgres() as server:
        service = start(THETA_DATABASE_URL=server.url(), THETA_LEASE_SECONDS=1)
        model = service.fit()
        path = f"/v1/jobs/{service.endless_job(model['dataset'])['id']}"
        until(lambda: ok(service.get(path))["progress"])
        service.fit()  # By the express worker, which is then idle.
        processes = service.processes()

        cure = make_read_only(server)
        until(lambda: "read-only" in service.get("/readyz").text)
        refusal(service.get("/readyz"), 503)
        for reply in (
            service.post("/v1/datasets", data=LINE),
            service.post("/v1/jobs", json={"dataset": model["dataset"], "target": "y"}),
            service.delete(f"/v1/models/{model['id']}"),
        ):
            assert "read-only" in refusal(reply, 503)
            assert reply.headers["Retry-After"]
        assert service.predict(model["id"], [{"x": 5}])["predictions"] == approx([11])
        [line] = service.run("check").stderr.splitlines()
        assert "read-only" in line
        # Each process sweeps once in a lease, so this outlasts the silence that gets one killed.
        until(lambda: service.log().count("cannot sweep") > 3 * 7)

        administer(server, *cure)
        until(lambda: service.get("/readyz").ok)
        assert service.fit()["theta"] == approx([1, 2])
        assert (ok(service.get(path))["state"], ok(service.get(path))["attempts"]) == ("running", 1)
        assert service.processes() == processes
