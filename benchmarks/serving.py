"""Predictions over HTTP against a FastAPI and scikit-learn endpoint, two processes a side.

uv run --group benchmarks python -m benchmarks.serving [--seconds 5]     (needs wrk)
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import pandas as pd
import polars as pl
import psutil
import requests
from sklearn.linear_model import LogisticRegression

from benchmarks.harness import best_time, curl, print_table, service, synthetic, watched
from tests.running import KEY, free_port, kill, ok, until

CONNECTIONS, COLUMNS = 16, 24
SCRIPT = """
wrk.method = "POST"
wrk.body = io.open("body.json"):read("*a")
wrk.headers["Content-Type"] = "application/json"
wrk.headers["Authorization"] = "Bearer " .. os.getenv("KEY")
function done(summary, latency)
  local e = summary.errors
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3,
        e.connect + e.read + e.write + e.status + e.timeout)
end
"""


class Load(NamedTuple):
    rate: float
    p99: float


def wrk(url, rows, seconds):
    with tempfile.TemporaryDirectory() as home:
        Path(home, "body.json").write_bytes(orjson.dumps({"rows": rows}))
        Path(home, "post.lua").write_text(SCRIPT)
        for duration in (1, seconds):  # The first run warms up.
            command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{duration}s", "--timeout", "60s"]
            command += ["-s", "post.lua", url]
            printed = subprocess.check_output(command, cwd=home, env=os.environ | {"KEY": KEY})
    rate, p99, errors = map(float, printed.splitlines()[-1].split())
    assert not errors, printed.decode()
    return Load(rate, p99)


def take_turns(urls, rows, seconds):
    """Each side's mean over turns of a second, since a shared machine's speed drifts."""
    turns = [[wrk(url, rows, 1) for url in urls] for _ in range(2 * seconds)]
    return [Load(*means) for means in np.mean(turns, axis=0).tolist()]


@contextmanager
def peer(model, names, home):
    """On gunicorn with uvicorn's worker and a socket each, so that both processes get work."""
    (home / "peer.pickle").write_bytes(pickle.dumps((model, names)))
    port = free_port()
    command = [sys.executable, "-m", "gunicorn", "benchmarks.serving_peer:app", "-w", "2"]
    command += ["-k", "uvicorn_worker.UvicornWorker", "-b", f"127.0.0.1:{port}", "--reuse-port"]
    command += ["--preload", "--no-control-socket", "--log-level", "warning"]
    settings = {"PEER_MODEL": str(home / "peer.pickle"), "PEER_KEY": KEY, "OMP_NUM_THREADS": "1"}
    process = psutil.Popen(command, env=os.environ | settings)
    try:
        until(lambda: answers(f"http://127.0.0.1:{port}/docs"))
        yield f"http://127.0.0.1:{port}/predict"
    finally:
        kill(process)


def answers(url):
    with suppress(requests.ConnectionError):
        return requests.get(url).ok


@contextmanager
def repeating(action):
    done = threading.Event()

    def repeat():
        while not done.is_set():
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def training(theta, dataset):
    job = theta.job(dataset, wait=0, learning_rate=1e-6, iterations=10**7, validation="none")
    until(lambda: ok(theta.get(f"/v1/jobs/{job['id']}"))["progress"])
    yield
    ok(theta.post(f"/v1/jobs/{job['id']}/cancel"))


def mixed_table(table):
    """As many features still: numbers with gaps, four categories and a date."""
    random, rows = np.random.default_rng(1), len(table)
    gaps = [pl.when(pl.Series(random.random(rows) > 0.1)).then(f"x{j}") for j in range(5, COLUMNS)]
    levels = {f"x{j}": random.choice([f"level {k}" for k in range(12)], rows) for j in range(4)}
    days = np.datetime64("2022-01-01") + random.integers(0, 1000, rows).astype("m8[D]")
    return table.with_columns(*gaps, **levels, x4=days.astype(str))


def bent_table(table):
    """The same features, with a target that bends along each and has pairs that act together."""
    x = table.drop("y").to_numpy()
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    score = np.sin(2 * x).sum(axis=1) + (x[:, 1:] * x[:, :-1]).sum(axis=1)
    return table.with_columns(
        y=(score > np.random.default_rng(2).logistic(size=len(x))).astype(int)
    )


def curves_and_pairs(theta, table, seconds):
    names = table.drop("y").columns
    pairs = [[a, b] for step in (1, 2, 3) for a, b in zip(names, names[step:], strict=False)]
    options = {"curves": names, "pairs": pairs, "validation": "none"}
    theta.fit(bent_table(table).write_csv(), name="shaped", **options)
    load = wrk(route(theta, "shaped"), table.drop("y").head(1).to_dicts(), seconds)
    return f"{len(names)} curves and {len(pairs)} pairs", load


def route(theta, name):
    return f"{theta.url}/v1/models/{name}/predict"


def compare_requests(theta, peer_url, table, large, seconds):
    rows = table.drop("y").head(1000).to_dicts()
    urls = route(theta, "plain"), peer_url
    one, peer_one = take_turns(urls, rows[:1], seconds)
    many, peer_many = take_turns(urls, rows, seconds)
    print_table(
        ["Request", "Theta /s", "p99 ms", "Peer /s", "p99 ms", "Times the peer"],
        [
            [f"1 row of {COLUMNS} numbers", *one, *peer_one, one.rate / peer_one.rate],
            ["1,000 rows", *many, *peer_many, many.rate / peer_many.rate],
        ],
    )
    cases = dict(harder_cases(theta, table, large, seconds))
    print_table(
        ["1 row", "Theta /s", "p99 ms", "Share of the plain rate"],
        [[case, *load, load.rate / one.rate] for case, load in cases.items()],
    )


def harder_cases(theta, table, large, seconds):
    mixed, row = mixed_table(table), table.drop("y").head(1).to_dicts()
    theta.fit(mixed.write_csv(), name="mixed")
    gappy = mixed.drop("y").filter(pl.col("x5").is_null()).head(1).to_dicts()
    yield "Categories, a date and missing values", wrk(route(theta, "mixed"), gappy, seconds)
    yield curves_and_pairs(theta, table, seconds)
    with service(on_postgres=True, THETA_WEB_PROCESSES=2) as other:
        other.fit(table.write_csv(), name="plain")
        yield "On Postgres", wrk(route(other, "plain"), row, seconds)

    def upload():
        theta.delete(f"/v1/datasets/{curl(theta, '/v1/datasets', '-X', 'POST', '-T', large)['id']}")

    with training(theta, theta.upload(large)):
        yield "While a job trains", wrk(route(theta, "plain"), row, seconds)
        with repeating(upload):
            yield "While a job trains and files upload", wrk(route(theta, "plain"), row, seconds)


def compare_files(theta, model, names, large):
    ours, theirs = large.with_name("theta.csv"), large.with_name("script.csv")

    def through_theta(file=large):
        options = ["-X", "POST", "-T", file, "-H", "Accept: text/csv", "-o", ours]
        curl(theta, "/v1/models/plain/predict", *options)

    def by_script():
        probabilities = model.predict_proba(pd.read_csv(large)[names].to_numpy())
        answer = pd.DataFrame(probabilities).assign(prediction=probabilities.argmax(axis=1))
        answer.to_csv(theirs, index=False)

    seconds, script_seconds = best_time(through_theta), best_time(by_script)
    difference = pl.read_csv(ours)["probability_1"] - pl.read_csv(theirs)["1"]
    assert difference.abs().max() < 1e-4
    print_table(
        ["File in, CSV out", "Theta s", "pandas and scikit-learn s", "Times the peer"],
        [[f"1,000,000 × {COLUMNS}", seconds, script_seconds, script_seconds / seconds]],
    )
    peaks, (header, rows) = [], large.read_bytes().split(b"\n", 1)
    for millions in (1, 5):
        (longer := large.with_name("longer.csv")).write_bytes(header + b"\n" + rows * millions)
        *_, peak = watched(theta.processes, partial(through_theta, longer), max)
        peaks.append([f"{millions},000,000", peak])
    print_table(["Rows in, CSV out", "Largest process, MB"], peaks)


def main(seconds):
    everything = synthetic(1_000_000, COLUMNS, "classification")
    table, names = everything.head(20_000), everything.columns[:-1]
    model = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-10)
    model.fit(table.drop("y").to_numpy(), table["y"].to_numpy())
    with tempfile.TemporaryDirectory() as home, service(THETA_WEB_PROCESSES=2) as theta:
        everything.write_csv(large := Path(home, "large.csv"))
        theta.fit(table.write_csv(), name="plain")
        with peer(model, names, Path(home)) as peer_url:
            compare_requests(theta, peer_url, table, large, seconds)
        compare_files(theta, model, names, large)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=5, help="the length of each load")
    main(parser.parse_args().seconds)
