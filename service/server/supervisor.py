"""`theta serve`: the web server and a worker as child processes that live and stop together."""

import errno
import logging
import multiprocessing
import os
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import NoReturn

from service.errors import SetupError
from service.server import stops
from service.settings import Settings
from service.store.scratch import Scratch

log = logging.getLogger(__name__)

RESTART_SECONDS = 1
STOP_SECONDS = 25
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
    """Replaces a worker that dies. If the web server ends, so does everything."""
    with _counters(settings)() as directory:
        # Read when the library is imported.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(directory)
        _watch(_start(partial(_run_web, settings, host, port, on_ready)), settings, with_worker)


def _counters(settings: Settings) -> Scratch:
    """Metrics are mapped files, and a write to one on a full disk would kill its process."""
    root = SHARED_MEMORY if os.access(SHARED_MEMORY, os.W_OK) else Path(tempfile.gettempdir())
    counters = Scratch(root, prefix="theta-metrics-")
    counters.sweep(settings.lease_seconds)
    return counters


def _watch(web: BaseProcess, settings: Settings, with_worker: bool) -> NoReturn:
    children = [web]
    for stop in stops.STOPS:
        signal.signal(stop, partial(_stop, children))
    while children[0].is_alive():
        if with_worker:
            children[1:] = [_start(partial(_run_worker, settings))]
        stops.let_in()
        wait([child.sentinel for child in children])
        time.sleep(RESTART_SECONDS)
        log.warning("a process ended", extra={"fields": {"exits": [c.exitcode for c in children]}})
    _end(children, signal.SIGTERM)
    raise SetupError("server_ended", "The web server ended. The log above says why.")


def _stop(children: list[BaseProcess], number: int, _: object) -> NoReturn:
    _end(children, number)
    raise SystemExit(0)


def _end(children: list[BaseProcess], number: int) -> None:
    """SIGTERM lets requests finish, and SIGINT does not wait for them."""
    for child in children:
        if child.is_alive() and child.pid:
            os.kill(child.pid, number)
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        child.join(max(0, deadline - time.monotonic()))
        child.kill()


def _start(run: Callable[[], None]) -> BaseProcess:
    """Stops are held back until the caller has noted the child, and lets them in again."""
    stops.hold_back()
    # Forking is safe here: this process has no threads and no connections.
    child = multiprocessing.get_context("fork").Process(target=_live, args=[run])
    child.start()
    return child


def _live(run: Callable[[], None]) -> None:
    for stop in stops.STOPS:
        signal.signal(stop, signal.SIG_DFL)
    stops.let_in()
    threading.Thread(target=_stop_when_orphaned, daemon=True).start()
    run()


def _stop_when_orphaned() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _run_web(settings: Settings, host: str, port: int, on_ready: Callable[[], None]) -> None:
    from service.server.web import WebServer

    WebServer(settings, address(host, port), on_ready).run()


def _run_worker(settings: Settings) -> None:
    from service.worker.loop import work

    work(settings)
