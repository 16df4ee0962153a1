"""Clients upload, train, predict and delete while processes are killed. Then all is accounted for.

python -m benchmarks.chaos --kills 200 --seconds 240 [--postgres]

The seed fixes each client's choices and the order of the kills, but not how they interleave.
"""

import argparse
import random
import re
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil

from benchmarks.chaos_client import Client, listed
from benchmarks.harness import print_table
from tests.postgres import Postgres
from tests.running import Service, is_alive, kill, until

CLIENTS = 4
# A short lease brings takeovers and sweeps within the run.
SETTINGS = {"THETA_LEASE_SECONDS": 1, "THETA_WEB_PROCESSES": 2}


class Killer:
    """Each kill is of something that is alive, and SIGKILL but for Postgres's immediate stop."""

    def __init__(self, service, postgres, seed):
        self._service, self._postgres = service, postgres
        self._random = random.Random(seed)
        self._lone_worker = service.spawn("worker")
        self.kills = Counter()

    def run(self, kills, seconds):
        deadline = time.monotonic() + seconds
        ways = {self.web_process: 40, self.worker: 55, self.lone_worker: 3, self.everything: 2}
        if self._postgres:
            ways[self.database] = 3
        while self.kills.total() < kills and time.monotonic() < deadline:
            time.sleep(self._random.uniform(0.1, 0.9))
            [way] = self._random.choices(list(ways), ways.values())
            with suppress(psutil.NoSuchProcess):
                if way(self._random.random()):
                    self.kills[way.__name__] += 1

    def web_process(self, draw):
        parents = self._service.server.children()
        return _kill_one([child for parent in parents for child in parent.children()], draw)

    def worker(self, draw):
        started = re.findall(r'"worker started","pid":(\d+)', self._service.log())
        children = self._service.server.children()
        return _kill_one([child for child in children if str(child.pid) in started], draw)

    def lone_worker(self, _):
        was_alive = self._lone_worker.poll() is None
        kill(self._lone_worker)
        self._lone_worker = self._service.spawn("worker")
        return was_alive

    def everything(self, _=None):
        self._service.kill()
        self._service.start()
        self._lone_worker = self._service.spawn("worker")
        return True

    def database(self, _):
        self._postgres.stop()
        self._postgres.start()
        return True


def _kill_one(processes, draw):
    if not (alive := list(filter(is_alive, processes))):
        return None
    (victim := alive[int(draw * len(alive))]).kill()
    return victim


def run(service, postgres, kills, seconds, seed):
    """Gives what was done, by count. Raises AssertionError if a promise was broken."""
    service.delete(f"/v1/jobs/{(yardstick := service.fit(name='yardstick'))['job']}")
    service.delete(f"/v1/datasets/{yardstick['dataset']}")
    clients = [Client(service, f"client-{number}", seed) for number in range(CLIENTS)]
    killer, stop = Killer(service, postgres, seed), threading.Event()
    with ThreadPoolExecutor(CLIENTS) as pool:
        working = [pool.submit(client.work, stop) for client in clients]
        try:
            killer.run(kills, seconds)
            killer.everything()
            killer.kills["everything"] += 1
        finally:
            stop.set()
        for each in working:
            each.result()
        list(pool.map(Client.audit, clients))
    _audit_whole(service, clients)
    figures = {"kills": killer.kills.total()}
    figures |= {f"kills of {way.replace('_', ' ')}": n for way, n in sorted(killer.kills.items())}
    return figures | dict(sorted(sum((client.counts for client in clients), Counter()).items()))


def _audit_whole(service, clients):
    """Nothing is there that no client was told of, in the database or on the disk."""
    datasets = {id for client in clients for id in client.datasets}
    assert listed(service, "/v1/datasets").keys() == datasets
    assert listed(service, "/v1/jobs").keys() == {id for client in clients for id in client.jobs}
    models = listed(service, "/v1/models")
    assert len(models) == 1 + sum(len(client.models) for client in clients)
    data = service.home / "theta-data"
    until(lambda: {file.name for file in (data / "datasets").iterdir()} == datasets, 60)
    until(lambda: not any((data / "scratch").iterdir()), 60)
    assert '"request crashed"' not in service.log()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=240, help="stop killing after this long")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--postgres", action="store_true")
    given, began = parser.parse_args(), time.monotonic()
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres()) if given.postgres else None
        home = stack.enter_context(tempfile.TemporaryDirectory())
        url = postgres and postgres.url()
        service = stack.enter_context(Service(home, THETA_DATABASE_URL=url, **SETTINGS))
        figures = run(service, postgres, given.kills, given.seconds, given.seed)
    figures["seconds"] = round(time.monotonic() - began)
    print_table(["", "Postgres" if postgres else "SQLite"], list(figures.items()))
    print("Everything that was acknowledged is accounted for.")


if __name__ == "__main__":
    main()
