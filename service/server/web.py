"""gunicorn with uvicorn's worker, set up in code."""

import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any, ClassVar, NoReturn

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from threadpoolctl import threadpool_limits
from uvicorn_worker import UvicornWorker

from service.actions.backend import Backend
from service.actions.recording import Recorder
from service.blocks import heap
from service.server import stops
from service.server.gateway import Gateway
from service.server.quick_connection import QuickConnection
from service.settings import Settings
from service.table import files  # noqa: F401 (loaded before the fork, not by the first upload)

GRACE_SECONDS = 20
LAST_FLUSH_SECONDS = 1
ORPHAN_SECONDS = 0.5
# A web process that is silent for this long is replaced.
FROZEN_SECONDS = 30


class SharedLog(Logger):  # type: ignore[misc]
    """Sends gunicorn's warnings to the service's own log."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True


class WebProcess(UvicornWorker):  # type: ignore[misc]
    recorder: ClassVar[Recorder]
    CONFIG_KWARGS: ClassVar[dict[str, Any]] = {
        "loop": "uvloop",
        "http": QuickConnection,
        "ws": "none",
        "lifespan": "off",
        "access_log": False,
        "server_header": False,
        "proxy_headers": False,
    }

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        logging.getLogger("uvicorn.error").propagate = True

    def init_signals(self) -> None:
        super().init_signals()
        # uvicorn has its own handlers while it serves, and calls these once requests have ended.
        for stop in stops.BLOCKED:
            signal.signal(stop, self.handle_exit)

    def handle_exit(self, *_: object) -> NoReturn:
        self.wsgi.access_log.flush()
        self.recorder.finish(LAST_FLUSH_SECONDS)
        os._exit(0)  # A usual exit would wait for every request's thread.


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, settings: Settings, address: str, on_ready: Callable[[], None]) -> None:
        self._settings, self._address, self._on_ready = settings, address, on_ready
        os.register_at_fork(after_in_parent=stops.unblock)
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": self._address,
            "worker_class": WebProcess,
            "preload_app": True,
            "workers": self._settings.web_processes,
            # The kernel then spreads connections evenly; on a shared socket one process takes most.
            "reuse_port": True,
            "timeout": FROZEN_SECONDS,
            "graceful_timeout": GRACE_SECONDS,
            "keepalive": 75,  # Longer than a proxy's, so that the proxy is the one to close.
            "control_socket_disable": True,
            "loglevel": "warning",
            "logger_class": SharedLog,
            "pre_fork": lambda _arbiter, _process: stops.block(),
            "post_worker_init": self._started,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Gateway:
        threadpool_limits(1)  # Requests are the unit of parallel work here.
        heap.keep_freed_memory(heap.IDLE_SPARE_BYTES)
        QuickConnection.head_seconds = self._settings.stall_seconds
        backend = Backend(self._settings)
        QuickConnection.gateway, WebProcess.recorder = Gateway(backend), backend.recorder
        return QuickConnection.gateway

    def _started(self, process: Any) -> None:
        process.wsgi.begin()
        threading.Thread(target=_stop_when_orphaned, args=[process.ppid], daemon=True).start()
        stops.unblock()
        gc.freeze()
        gc.set_threshold(20_000)  # A request makes hundreds of objects and almost no cycles.
        if process.age == 1:
            self._on_ready()


def _stop_when_orphaned(parent: int) -> None:
    """uvicorn's worker would outlive a killed gunicorn, and keep the port."""
    while os.getppid() == parent:
        time.sleep(ORPHAN_SECONDS)
    os.kill(os.getpid(), signal.SIGTERM)
