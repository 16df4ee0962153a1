"""Wakes other processes when a job is queued or ends.

A signal is only a hint to look at the database. It may be lost, so whoever waits also polls.
"""

import errno
import logging
import os
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import func, select

from service import lazy
from service.errors import ThetaError
from service.store.database import Database

log = logging.getLogger(__name__)

# What a channel gives first, once it listens: anything may have been missed until then.
EVERYTHING = "*"


class Signals:
    def __init__(self, database: Database, data_dir: Path) -> None:
        self._channel = Pipes(data_dir / "signals") if database.is_sqlite else Notify(database)
        self._watchers: dict[threading.Event, str] = {}
        self._unstarted = threading.Lock()

    def send(self, topic: str) -> None:
        """To be called after the commit that it announces."""
        with suppress(OSError, ThetaError):
            self._channel.send(topic)

    @contextmanager
    def watch(self, topic: str) -> Iterator[threading.Event]:
        """An event that is set whenever any process sends the topic."""
        event = threading.Event()
        self._watchers[event] = topic
        if self._unstarted.acquire(blocking=False):
            threading.Thread(target=self._listen, name="signals", daemon=True).start()
        try:
            yield event
        finally:
            del self._watchers[event]

    def _listen(self) -> None:
        while True:
            try:
                for topic in self._channel.topics():
                    self._wake(topic)
            except Exception:
                log.debug("not listening for signals", exc_info=True)
            time.sleep(1)

    def _wake(self, topic: str) -> None:
        for event, watched in self._watchers.copy().items():
            if topic in (watched, EVERYTHING):
                event.set()


class Notify:
    """Postgres's LISTEN and NOTIFY."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def send(self, topic: str) -> None:
        with self._database.reading() as session:
            session.execute(select(func.pg_notify("theta", topic)))

    def topics(self) -> Iterator[str]:
        with lazy.importing:
            import psycopg

        _, arguments = self._database.engine.dialect.create_connect_args(self._database.url)
        with psycopg.connect(**arguments, autocommit=True) as connection:
            connection.execute("LISTEN theta")
            yield EVERYTHING
            yield from (notice.payload for notice in connection.notifies())


class Pipes:
    """A named pipe for each listening process. With SQLite they all share one machine."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        directory.mkdir(mode=0o700, exist_ok=True)

    def send(self, topic: str) -> None:
        for pipe in self._directory.iterdir():
            if pipe.suffix == ".open":
                self._write(pipe, f"{topic}\n".encode())

    def topics(self) -> Iterator[str]:
        pipe = self._directory / secrets.token_hex(8)
        os.mkfifo(pipe, 0o600)
        # Opened for writing too, or each sender that closes it would end the file.
        with os.fdopen(os.open(pipe, os.O_RDWR), encoding="ascii") as lines:
            pipe.rename(pipe.with_suffix(".open"))
            yield EVERYTHING
            yield from map(str.strip, lines)

    @staticmethod
    def _write(pipe: Path, line: bytes) -> None:
        try:
            descriptor = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
            with os.fdopen(descriptor, "wb", buffering=0) as listener:
                listener.write(line)
        except OSError as error:
            if error.errno == errno.ENXIO:  # Its process is gone.
                pipe.unlink(missing_ok=True)
