"""A Dask cluster and an S3 server, as real processes on loopback. The benchmarks use them too."""

import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from distributed import Client

from tests.running import clean_environment, free_port, kill, until

PROGRAMS = Path(sys.executable).parent
# Even with no dashboard, Dask serves its health routes, by default on every interface.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def aws_variables(port):
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
    }


class Processes:
    def __init__(self, home, environment=None):
        self.home, self.port, self.started = Path(home), free_port(), []
        self.home.mkdir(parents=True, exist_ok=True)
        self.environment = clean_environment() | (environment or {})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            kill(process)

    def wait_for_port(self):
        until(lambda: is_listening(self.port), 90)

    def spawn(self, program, *arguments, **environment):
        with (self.home / "log").open("ab") as log:
            where = {"cwd": self.home, "stdout": log, "stderr": subprocess.STDOUT}
            command = [PROGRAMS / program, *map(str, arguments)]
            self.started.append(psutil.Popen(command, env=self.environment | environment, **where))
        return self.started[-1]


class Dask(Processes):
    """A scheduler, and workers of one thread each."""

    def __init__(self, home, workers=2, environment=None):
        super().__init__(home, environment)
        self.address, self._count = f"tcp://127.0.0.1:{self.port}", workers

    def __enter__(self):
        try:
            self.scheduler = self.spawn("dask", "scheduler", "--port", self.port, *LOOPBACK)
            self.workers = [self.add_worker() for _ in range(self._count)]
            self.client = Client(self.address, timeout=90, set_as_default=False)
            until(lambda: len(self.client.nthreads()) == self._count, 90)
        except BaseException:
            super().__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.client.close()
        super().__exit__()

    def add_worker(self, **environment):
        own = ["--nthreads", 1, "--no-nanny", "--memory-limit", 0, "--local-directory", self.home]
        return self.spawn("dask", "worker", self.address, *own, *LOOPBACK, **environment)

    def on_workers(self, look):
        return list(self.client.run(lambda dask_worker: look(dask_worker)).values())


class S3(Processes):
    """moto's server, with one empty bucket."""

    def __init__(self, home, environment=None):
        super().__init__(home, environment)
        self.variables = aws_variables(self.port)
        self.settings = self.variables | {"THETA_STORAGE_URL": "s3://tables/theta"}

    def __enter__(self):
        import boto3

        self.server = self.spawn("moto_server", "--host", "127.0.0.1", "--port", self.port)
        try:
            self.wait_for_port()
            session = boto3.Session("dummy", "dummy", region_name="us-east-1")
            self.client = session.client("s3", endpoint_url=self.variables["AWS_ENDPOINT_URL"])
            self.client.create_bucket(Bucket="tables")
        except BaseException:
            self.__exit__()
            raise
        return self

    def objects(self):
        listing = self.client.list_objects_v2(Bucket="tables")
        return [entry["Key"] for entry in listing.get("Contents", [])]

    def requests(self):
        return (self.home / "log").read_text().count(" HTTP/1.1")
