"""gunicorn, set up in code."""

import gc
import os
from collections.abc import Callable
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from threadpoolctl import threadpool_limits

from service.actions.backend import Backend
from service.blocks.memory import reuse_freed_memory
from service.server import stops
from service.server.gateway import Gateway
from service.settings import Settings
from service.table import files  # noqa: F401 (loaded before the fork, not by the first upload)

GRACE_SECONDS = 20


class SharedLog(Logger):  # type: ignore[misc]
    """Sends gunicorn's warnings to the service's own log."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, settings: Settings, address: str, on_ready: Callable[[], None]) -> None:
        self._settings, self._address, self._on_ready = settings, address, on_ready
        os.register_at_fork(after_in_parent=stops.let_in)
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": self._address,
            "worker_class": "service.server.connection.Worker",
            "preload_app": True,
            "workers": self._settings.web_processes,
            # The kernel then spreads connections evenly; on a shared socket one process takes most.
            "reuse_port": True,
            "asgi_lifespan": "off",
            "timeout": self._settings.stall_seconds,
            "graceful_timeout": GRACE_SECONDS,
            "keepalive": 75,  # Longer than a proxy's, so that the proxy is the one to close.
            "control_socket_disable": True,
            "http_parser": "fast",
            "loglevel": "warning",
            "logger_class": SharedLog,
            "pre_fork": lambda _arbiter, _process: stops.hold_back(),
            "post_worker_init": self._started,
            "worker_exit": self._stopped,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Gateway:
        threadpool_limits(1)  # Requests are the unit of parallel work here.
        reuse_freed_memory()
        return Gateway(Backend(self._settings))

    def _started(self, process: Any) -> None:
        process.asgi.begin(is_stopping=lambda: not process.alive)
        process.loop.call_soon(stops.let_in)
        gc.freeze()
        gc.set_threshold(20_000)  # A request makes hundreds of objects and almost no cycles.
        if process.age == 1:
            self._on_ready()

    def _stopped(self, _: object, process: Any) -> None:
        if gateway := getattr(process, "asgi", None):
            gateway.journal.flush()
