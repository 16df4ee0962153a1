"""Requests past each limit, to a service whose processes are capped in memory and CPU time."""

import gzip
import json
import resource

import pyarrow as pa
import pytest
from pytest import approx

from tests.conftest import DATABASES, DEFAULTS
from tests.running import Service, ok, refusal
from tests.table.tables import parquet, workbook

MORE_MEMORY_BYTES = 2**30
# Far more than any refusal takes. It ends a process that does the work instead.
MAX_CPU_SECONDS = 60


def table(columns, rows, target=lambda row: row % 7 + 0.5):
    lines = [[*(f"x{n}" for n in range(columns)), "y"]]
    lines += [
        [*((row * (n + 3)) % 101 for n in range(columns)), target(row)] for row in range(rows)
    ]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def upload(body):
    return "/v1/datasets", {"data": body}


def job(body, **options):
    return "/v1/jobs?wait=60", {"files": {"file": body}, "data": {"target": "y", **options}}


def predict(body):
    return "/v1/models/line/predict", {"data": body}


def bomb():
    """Four gigabytes, as members that are each small."""
    return gzip.compress(b"x,y\n") + gzip.compress(b"1,2\n" * 2**22) * 256


DEEP = "[" * 1_000_000
PAST_A_LIMIT = {
    "gzip": (lambda: upload(bomb()), 413, "20,000,000"),
    "gzip to predict": (lambda: predict(bomb()), 413, "20,000,000"),
    "parquet": (lambda: upload(parquet({"x": pa.repeat(1.5, 2**23)})), 413, "20,000,000"),
    "xlsx": (lambda: upload(workbook(a=[["x"], *[[]] * 100_000, {"XFD": 1}])), 413, ""),
    "columns": (lambda: upload(table(200_000, 2)), 413, "10,000"),
    "terms": (lambda: job(table(40, 50), degree=20), 422, "degree"),
    "classes": (lambda: job(table(1, 3000, lambda row: f"c{row % 1000}")), 422, "200"),
    "iterations": (lambda: job(table(1, 9), iterations=10**12), 422, "iterations"),
    "folds": (lambda: job(table(1, 9), validation='{"folds": 1e9}'), 422, "folds"),
    "depth of a table": (lambda: upload(DEEP + "\n"), 422, "JSON"),
    "depth of rows": (lambda: predict(DEEP + "\n"), 422, "JSON"),
    "depth of options": (lambda: ("/v1/jobs", {"data": DEEP}), 400, "JSON"),
    "depth of a model": (lambda: ("/v1/models", {"data": DEEP}), 400, "JSON"),
    "size of options": (lambda: ("/v1/jobs", {"data": json.dumps([0] * 2**21)}), 413, "bytes"),
}


@pytest.fixture(scope="module", params=DATABASES)
def capped(request, tmp_path_factory):
    settings = DEFAULTS | {"THETA_MAX_UPLOAD_BYTES": 20_000_000, "THETA_WEB_PROCESSES": 1}
    if request.param == "postgres":
        settings["THETA_DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    with Service(tmp_path_factory.mktemp("capped"), **settings) as service:
        service.fit(name="line")
        for process in service.processes():
            most = process.memory_info().data + MORE_MEMORY_BYTES
            process.rlimit(resource.RLIMIT_DATA, (most, resource.RLIM_INFINITY))
        yield service


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_a_request_past_a_limit_is_refused_cheaply(capped, case):
    make, status, named = PAST_A_LIMIT[case]
    (path, body), processes = make(), capped.processes()
    for process in processes:
        most = int(sum(process.cpu_times()[:2])) + MAX_CPU_SECONDS
        process.rlimit(resource.RLIMIT_CPU, (most, resource.RLIM_INFINITY))
    assert named in refusal(capped.post(path, **body), status)
    assert len(ok(capped.get("/v1/datasets"))["items"]) == 1
    assert capped.predict("line", [{"x": 5}])["predictions"] == approx([11])
    assert capped.processes() == processes
