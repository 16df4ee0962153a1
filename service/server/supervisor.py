"""`theta serve` and `theta worker`: child processes that live and stop together."""

import errno
import os
import signal
import socket
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import NoReturn

from service.errors import SetupError
from service.server import children, stops, workers
from service.settings import Settings
from service.store.scratch import Scratch

SHARED_MEMORY = Path("/dev/shm")


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def check_port(host: str, port: int) -> None:
    """gunicorn's sockets may share a port, so it would join another Theta's without a word."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SetupError(
                "port_in_use", f"Port {port} is in use. Pick one with --port."
            ) from None
        raise SetupError("bad_address", f"Cannot listen on {host}: {error.strerror}.") from None


def supervise(
    settings: Settings, host: str, port: int, with_worker: bool, on_ready: Callable[[], None]
) -> NoReturn:
    """If the web server ends, so does everything."""
    with _counters(settings)() as directory:
        # Read when the library is imported.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(directory)
        web = children.start(partial(_run_web, settings, host, port, on_ready))
        _watch([web], workers.slots(settings) if with_worker else [])


def supervise_workers(settings: Settings) -> NoReturn:
    _watch([], workers.slots(settings))


def _counters(settings: Settings) -> Scratch:
    """Metrics are mapped files, and a write to one on a full disk would kill its process."""
    root = SHARED_MEMORY if os.access(SHARED_MEMORY, os.W_OK) else Path(tempfile.gettempdir())
    counters = Scratch(root, prefix="theta-metrics-")
    counters.sweep(settings.lease_seconds)
    return counters


def _watch(servers: Sequence[BaseProcess], slots: Sequence[workers.WorkerSlot]) -> NoReturn:
    def end(number: int) -> None:
        children.end([*servers, *(slot.process for slot in slots if slot.process)], number)

    def stop(number: int, _: object) -> NoReturn:
        end(number)
        raise SystemExit(0)

    for number in stops.STOPS:
        signal.signal(number, stop)
    while all(server.is_alive() for server in servers):
        for slot in slots:
            slot.tick()
        stops.unblock()
        time.sleep(workers.TICK_SECONDS)
    end(signal.SIGTERM)
    raise SetupError("server_ended", "The web server ended. The log above says why.")


def _run_web(settings: Settings, host: str, port: int, on_ready: Callable[[], None]) -> None:
    from service.server.web import WebServer

    WebServer(settings, address(host, port), on_ready).run()
