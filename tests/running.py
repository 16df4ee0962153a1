"""Real `theta` processes on loopback, and a client for them. The benchmarks use this too."""

import errno
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import psutil
import requests

KEY = "a-key-for-local-tests-0123456789"
THETA = Path(sys.executable).with_name("theta")
LINE = "x,y\n1,3\n2,5\n3,7\n4,9\n"
# A job that no test outlasts: the most passes allowed, a step for each row, and no way to converge.
ENDLESS = {
    "solver": "sgd",
    "batch_size": 1,
    "learning_rate": 1e-9,
    "iterations": 10_000_000,
    "validation": "none",
}
# Below those that the kernel gives out, so that no socket takes one before its server binds it.
PORTS = range(11_000, 32_768)


def _own_ports():
    """Each pytest-xdist worker has its own share, and starts anywhere in it, as other runs do."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    share = PORTS[worker % workers :: workers]
    return islice(cycle(share), secrets.randbelow(len(share)), None)


_ports = _own_ports()


def free_port():
    while True:
        try:
            with socket.create_server(("127.0.0.1", port := next(_ports))):
                return port
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise


def until(condition, seconds=90):
    """Gives the condition's first true value. The timeout is only there to end a hung test."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"not within {seconds} s"
        time.sleep(0.02)
    return result


def ok(response):
    assert response.ok, f"{response.status_code} {response.text[:500]}"
    return response.json()


def refusal(response, status):
    """The detail of a problem document with the given status."""
    assert response.status_code == status, f"{response.status_code} {response.text[:500]}"
    assert response.headers["Content-Type"] == "application/problem+json"
    return response.json()["detail"]


def clean_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith("THETA_")}


def family(process):
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


def kill(root):
    """SIGKILL for a command and all that it started."""
    if root.poll() is not None:
        return
    with suppress(psutil.NoSuchProcess):
        root.suspend()  # Or it might replace a child meanwhile.
    members = family(root)
    for process in members:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    root.wait()
    until(lambda: not any(map(is_alive, members)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Service:
    """`theta serve` in a directory. Settings are THETA_* variables; None unsets one."""

    def __init__(self, home, *arguments, program=THETA, **settings):
        self.home, self.arguments, self.program = Path(home), arguments, program
        self.home.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        environment = clean_environment() | {"THETA_API_KEY": KEY} | settings
        self.environment = {name: str(text) for name, text in environment.items() if text}
        self.roots = []

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.headers["Authorization"] = f"Bearer {KEY}"
        self.server = self.spawn("serve", "--port", str(self.port), *self.arguments)
        try:
            until(self._is_ready)
        except BaseException:
            self.kill()
            raise
        return self

    def _is_ready(self):
        assert self.server.poll() is None, self.log()
        with suppress(requests.ConnectionError):
            return self.get("/readyz").ok
        return False

    def spawn(self, *arguments):
        with (self.home / "log").open("ab") as log:
            where = {"cwd": self.home, "env": self.environment, "stdout": log, "stderr": log}
            self.roots.append(psutil.Popen([self.program, *arguments], **where))
        return self.roots[-1]

    def run(self, *arguments):
        where = {"cwd": self.home, "env": self.environment, "timeout": 300}
        return subprocess.run([self.program, *arguments], capture_output=True, text=True, **where)

    def processes(self):
        return [process for root in self.roots for process in family(root)]

    def kill(self):
        for root in self.roots:
            kill(root)
        self.roots.clear()

    def log(self):
        return (self.home / "log").read_text()

    def call(self, method, path, **options):
        return self.http.request(method, self.url + path, **{"timeout": 3600, **options})

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, **options):
        return self.call("POST", path, **options)

    def put(self, path, **options):
        return self.call("PUT", path, **options)

    def delete(self, path, **options):
        return self.call("DELETE", path, **options)

    def upload(self, table=LINE, **query):
        """Gives the id of a dataset made from text, bytes or a Path."""
        if isinstance(table, Path):
            with table.open("rb") as file:
                return self.upload(file, **query)
        body = table.encode() if isinstance(table, str) else table
        return ok(self.post("/v1/datasets", data=body, params=query))["id"]

    def job(self, dataset, target="y", wait=600, **options):
        body = {"dataset": dataset, **({"target": target} if target else {}), **options}
        return ok(self.post("/v1/jobs", json=body, params={"wait": wait}))

    def endless_job(self, dataset=None):
        return self.job(dataset or self.upload(), wait=0, **ENDLESS)

    def model(self, job):
        assert job["state"] == "succeeded", job
        return ok(self.get(f"/v1/models/{job['model']}"))

    def fit(self, table=LINE, target="y", **options):
        """Uploads and trains, by default with no validation, and gives the model."""
        options = {"validation": "none", **options}
        return self.model(self.job(self.upload(table), target, **options))

    def ask(self, ref, rows, **options):
        return self.post(f"/v1/models/{ref}/predict", json={"rows": rows, **options})

    def predict(self, ref, rows, **options):
        return ok(self.ask(ref, rows, **options))
