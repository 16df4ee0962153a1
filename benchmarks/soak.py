"""Mixed load on 64 connections. It fails on any error, or if memory keeps growing.

python -m benchmarks.soak --seconds 120 [--postgres]
"""

import argparse
import random
import statistics
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from copy import copy

import pytest
import requests

from benchmarks import harness
from tests.running import LINE, ok

CONNECTIONS = 64
PARTS = 4
# Between the last two quarters of the run. Caches and thread pools fill before that.
MAX_GROWTH = 1.05


def predict(client):
    assert client.predict("line@live", [{"x": 5}])["predictions"] == pytest.approx([11])


def predict_file(client):
    reply = client.post("/v1/models/line/predict", data=LINE, headers={"Accept": "text/csv"})
    assert reply.ok, reply.text
    assert len(reply.text.splitlines()) == 5


def browse(client):
    for path in ("/v1/jobs", "/v1/models", "/v1/datasets", "/v1/models/line/summary"):
        ok(client.get(path))


def move_alias(client):
    ok(client.put("/v1/models/line/aliases/live", json={"version": 1}))


def train_and_delete(client):
    model = client.fit()
    assert client.predict(model["id"], [{"x": 5}])["predictions"] == pytest.approx([11])
    for kind, id in ("jobs", model["job"]), ("datasets", model["dataset"]), ("models", model["id"]):
        assert (reply := client.delete(f"/v1/{kind}/{id}")).ok, reply.text


STEPS = {predict: 80, predict_file: 5, browse: 5, move_alias: 5, train_and_delete: 5}


def _work(service, seed, stop):
    client, draw, done = copy(service), random.Random(seed), Counter()
    with requests.Session() as client.http:
        client.http.trust_env, client.http.headers = False, service.http.headers
        client.http.hooks["response"] = [lambda *_, **__: done.update(["requests"])]
        while not stop.is_set():
            [step] = draw.choices(list(STEPS), STEPS.values())
            step(client)
            done["models trained"] += step is train_and_delete
    return done


def run(service, seconds):
    """Gives counts, and the megabytes that all processes held in each quarter of the run."""
    service.fit(name="line")
    move_alias(service)
    stop = threading.Event()
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        working = [pool.submit(_work, service, seed, stop) for seed in range(CONNECTIONS)]
        try:
            memory = [_typical_megabytes(service, seconds / PARTS) for _ in range(PARTS)]
        finally:
            stop.set()
        done = sum((each.result() for each in working), Counter())
    for trouble in ("database is locked", "database unavailable", "crashed", "cannot claim"):
        assert trouble not in service.log()
    return done, memory


def _typical_megabytes(service, seconds):
    samples = []
    for _ in range(5):
        time.sleep(seconds / 5)
        samples.append(sum(process.memory_info().rss for process in service.processes()) / 1e6)
    return round(statistics.median(samples))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--postgres", action="store_true")
    given = parser.parse_args()
    with harness.service(on_postgres=given.postgres) as service:
        done, memory = run(service, given.seconds)
    rows = [*done.items(), ("MB by quarter", ", ".join(map(str, memory)))]
    harness.print_table(["", "Postgres" if given.postgres else "SQLite"], rows)
    assert memory[-1] < MAX_GROWTH * memory[-2], "memory is still growing"
    print("No request failed.")


if __name__ == "__main__":
    main()
