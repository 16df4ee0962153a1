"""The data directory or the database on a small tmpfs, which only its own server can see."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest
from pytest import approx

from tests.postgres import Postgres
from tests.running import LINE, THETA, ok, refusal, until

PRIVATELY = ["unshare", "--user", "--map-root-user", "--mount"]
MOUNT = "mkdir -p theta-data && mount -t tmpfs -o size=12m theta theta-data"


@pytest.fixture
def may_mount(tmp_path):
    trial = subprocess.run(["sh", "-c", f"{' '.join(PRIVATELY)} sh -c '{MOUNT}'"], cwd=tmp_path)
    if trial.returncode:
        pytest.skip("this machine lets no process mount a file system of its own")


@pytest.fixture
def cramped(may_mount, start, database, tmp_path):
    program = tmp_path / "cramped-theta"
    script = f'{MOUNT} && exec "$0" "$@"'
    program.write_text(f"#!/bin/sh\nexec {' '.join(PRIVATELY)} sh -c '{script}' {THETA} \"$@\"\n")
    program.chmod(0o700)
    service = start(program=program, THETA_LEASE_SECONDS=3, **database)
    service.data = Path(f"/proc/{service.server.pid}/cwd/theta-data")
    return service


def fill(file):
    with suppress(OSError), file.open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


def stored(service):
    """The datasets that the API lists, which must be the files that there are."""
    listed = {item["id"] for item in ok(service.get("/v1/datasets"))["items"]}
    assert {file.name for file in (service.data / "datasets").iterdir()} == listed
    assert list((service.data / "scratch").iterdir()) == []
    return listed


def test_a_full_disk_is_a_clear_error_and_deleting_cures_it(cramped):
    model, large = cramped.fit(), cramped.upload("x,y\n" + "1,2\n" * 150_000)
    processes = cramped.processes()
    # One is too large to receive, and the other only once it is stored as numbers.
    for rows in (4_000_000, 1_000_000):
        assert "full" in refusal(cramped.post("/v1/datasets", data="x,y\n" + "1,2\n" * rows), 507)
    assert stored(cramped) == {model["dataset"], large}

    fill(cramped.data / "filler")
    assert "full" in refusal(cramped.post("/v1/datasets", data=LINE), 507)
    if "THETA_DATABASE_URL" not in cramped.environment:
        until(lambda: cramped.post("/v1/keys", json={"scope": "predict"}).status_code == 507)
    for _ in range(4):
        until(lambda: cramped.get("/readyz").ok)
        assert cramped.predict(model["id"], [{"x": 5}])["predictions"] == approx([11])
        assert ok(cramped.get(f"/v1/models/{model['id']}")) == model

    assert cramped.delete(f"/v1/datasets/{large}").status_code == 204
    assert stored(cramped) == {model["dataset"]}
    assert cramped.fit()["theta"] == approx([1, 2])
    assert cramped.processes() == processes


@pytest.mark.usefixtures("may_mount", "postgres")
def test_postgress_own_full_disk_is_a_clear_error_that_passes(start):
    # Postgres refuses to run as the root that mounting takes.
    script = f'{MOUNT} && chmod 700 theta-data && exec unshare --map-user=1 "$0" "$@"'
    with (
        Postgres([*PRIVATELY, "sh", "-c", script]) as server,
        psycopg.connect(server.url(), autocommit=True) as admin,
    ):
        admin.execute(f"CREATE TABLESPACE small LOCATION '{server.home}/theta-data'")
        admin.execute("CREATE DATABASE cramped TABLESPACE small")
        service = start(THETA_DATABASE_URL=server.url("cramped"))
        service.data, model = service.home / "theta-data", service.fit()
        filler = f"COPY (SELECT repeat('x', {{}})) TO '{server.home}/theta-data/filler'"
        with pytest.raises(psycopg.errors.DiskFull):
            admin.execute(filler.format(2**24))

        kept, wide = {model["dataset"]}, json.dumps([{f"x{n}": n / 7 for n in range(500)}])
        while (reply := service.post("/v1/datasets", data=wide)).ok and len(kept) < 50:
            kept.add(reply.json()["id"])
        assert "full" in refusal(reply, 507)
        assert stored(service) == kept
        assert service.predict(model["id"], [{"x": 5}])["predictions"] == approx([11])
        admin.execute(filler.format(0))
        assert service.fit()["theta"] == approx([1, 2])
