"""A client for the chaos run. It retries until it is answered, and remembers what it was told.

Each of its tables is the line y = offset + 2x with an offset of its own, by which the table and
any model made from it can be recognised.
"""

import itertools
import random
import time
from collections import Counter
from contextlib import suppress
from urllib.parse import urljoin

import pytest
import requests

from tests.running import KEY, ok

PATIENCE_SECONDS = 90
MAX_PENDING = 2
LIVE = ("queued", "running")


def listed(service, path, **query):
    """Every item of a list, by id."""
    items, url = [], f"{service.url}{path}"
    query["limit"] = 1000
    while url:
        page, query = ok(service.http.get(url, params=query)), None
        items += page["items"]
        url = page["next"] and urljoin(url, page["next"])
    return {item["id"]: item for item in items}


class Client:
    def __init__(self, service, name, seed):
        self._service, self._name = service, name
        self._random = random.Random(f"{seed} {name}")
        self._http, self._tickets = requests.Session(), itertools.count()
        self._http.trust_env = False
        self._http.headers["Authorization"] = f"Bearer {KEY}"
        # Offsets, by id. Pending jobs are those not yet seen to end.
        self.datasets, self.models, self._pending = {}, {}, {}
        self.jobs, self.counts = {}, Counter()

    def work(self, stop):
        steps = {self.upload: 3, self.train: 3, self.upload_and_train: 2, self.predict: 8}
        steps |= {self.follow: 6, self.cancel: 0.3, self.delete_dataset: 3, self.delete_model: 1}
        while not stop.wait(self._random.uniform(0, 0.1)):
            self._random.choices(list(steps), steps.values())[0]()

    def upload(self):
        offset, table = self._table()
        self.datasets[ok(self._create("/v1/datasets", data=table))["id"]] = offset
        self.counts["datasets acknowledged"] += 1

    def train(self):
        if self.datasets and len(self._pending) < MAX_PENDING:
            body = {"dataset": self._any(self.datasets), **self._options()}
            self._accept(ok(self._create("/v1/jobs", json=body)))

    def upload_and_train(self):
        if len(self._pending) < MAX_PENDING:
            offset, table = self._table()
            job = ok(self._create("/v1/jobs", files={"file": table}, data=self._options()))
            self.datasets[job["dataset"]] = offset
            self.counts["datasets acknowledged"] += 1
            self._accept(job)

    def follow(self, wait=0.1):
        if self._pending:
            self._note(ok(self._call("GET", f"/v1/jobs/{self._any(self._pending)}?wait={wait}")))

    def cancel(self):
        if self._pending:
            reply = self._call("POST", f"/v1/jobs/{self._any(self._pending)}/cancel")
            if reply.status_code != 409:
                self._note(ok(reply))

    def predict(self, model=None):
        if model := model or self._any(self.models):
            answer = ok(self._call("POST", f"/v1/models/{model}/predict", json=[{"x": 10}]))
            assert answer["predictions"] == pytest.approx([self.models[model] + 20])
            self.counts["predictions checked"] += 1

    def delete_dataset(self):
        self._delete("datasets", self.datasets)

    def delete_model(self):
        self._delete("models", self.models)

    def audit(self):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._pending:
            assert time.monotonic() < deadline, f"these jobs never ended: {self._pending}"
            self.follow(wait=1)
        for id, job in self.jobs.items():
            assert ok(self._call("GET", f"/v1/jobs/{id}")) == job
        versions = sorted(job["version"] for job in self.jobs.values() if job["model"])
        assert versions == list(range(1, len(versions) + 1))
        assert listed(self._service, "/v1/models", name=self._name).keys() == self.models.keys()
        for model in self.models:
            self.predict(model)
        for dataset, offset in self.datasets.items():
            score = ok(self._call("POST", "/v1/models/yardstick/score", json={"dataset": dataset}))
            assert score["metrics"]["rmse"] == pytest.approx(offset - 1)

    def _table(self):
        offset, rows = self._random.randrange(2, 10**6), self._random.choice([10, 1000, 100_000])
        lines = "".join(f"{x},{offset + 2 * x}\n" for x in range(10))
        return offset, f"x,y\n{lines * (rows // 10)}".encode()

    def _options(self):
        descent = {"learning_rate": 0.5, "iterations": self._random.choice([200, 2000, 10_000])}
        return {"target": "y", "name": self._name, "validation": "none", **descent}

    def _any(self, ids):
        return self._random.choice(list(ids)) if ids else None

    def _accept(self, job):
        self._pending[job["id"]] = self.datasets[job["dataset"]]
        self.counts["jobs acknowledged"] += 1
        self._note(job)

    def _note(self, job):
        self.jobs[job["id"]] = job
        if job["state"] in LIVE:
            return
        offset = self._pending.pop(job["id"])
        if job["state"] == "succeeded":
            self.models[job["model"]] = offset
        assert job["state"] != "failed" or job["error"]["code"] == "worker_lost", job
        self.counts[f"jobs {job['state']}"] += 1
        self.counts["jobs taken over"] += job["attempts"] > 1

    def _delete(self, kind, held):
        if id := self._any(held):
            retries = self.counts["requests retried"]
            status = self._call("DELETE", f"/v1/{kind}/{id}").status_code
            was_retried = self.counts["requests retried"] > retries
            assert status in (204, 409) or (status == 404 and was_retried), (id, status)
            if status != 409:
                del held[id]
                self.counts[f"{kind} deleted"] += 1

    def _create(self, path, **body):
        ticket = {"Idempotency-Key": f"{self._name}-{next(self._tickets)}"}
        return self._call("POST", path, headers=ticket, **body)

    def _call(self, method, path, **options):
        deadline = time.monotonic() + PATIENCE_SECONDS
        is_first = True
        while True:
            with suppress(requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
                reply = self._http.request(method, self._service.url + path, timeout=60, **options)
                if reply.status_code != 503:
                    return reply
            assert time.monotonic() < deadline, f"no answer to {method} {path}"
            self.counts["requests retried"] += is_first
            is_first = False
            time.sleep(0.05)
