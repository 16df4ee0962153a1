"""A cache of API keys and of the ids that model references point at. It is never stale.

Each change to either advances a counter in its own transaction. A process trusts its snapshot
only for requests that arrive within TRUST_SECONDS of its last look at that counter, and whoever
makes a change waits that long before saying that it is made.
"""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from service.actions.loaded import LoadedModels
from service.actions.scopes import Key
from service.store import models, reach, revision
from service.store.database import Database, DatabaseDownError, Session

if TYPE_CHECKING:
    from service.actions.serving import ServedModel

TRUST_SECONDS = 0.025


@dataclass
class Snapshot:
    """Holds no failed lookup, so a new key or name needs no invalidation."""

    revision: int
    checked_at: float = -math.inf
    keys: dict[str, Key] = field(default_factory=dict)
    # By ref: the model's id, and the alias's threshold.
    targets: dict[str, tuple[str, float | None]] = field(default_factory=dict)


class Cache:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.loaded = LoadedModels()
        self._snapshot = Snapshot(revision=-1)
        self._checking = threading.Lock()

    def peek(self, moment: float) -> Snapshot | None:
        """The snapshot, if it can be trusted at that `time.monotonic()`. Never blocks."""
        snapshot = self._snapshot
        return snapshot if moment < snapshot.checked_at + TRUST_SECONDS else None

    def get(self, moment: float | None = None) -> Snapshot:
        moment = moment or time.monotonic()
        if snapshot := self.peek(moment):
            return snapshot
        if not self._checking.acquire(timeout=5):
            raise DatabaseDownError(reason="no answer in 5 s")
        try:
            return self.peek(moment) or self._check()
        finally:
            self._checking.release()

    def served(self, snapshot: Snapshot, ref: str, limit: reach.Names) -> ServedModel | None:
        """The one way to a model without the database, so it keeps to a key's limit as well."""
        target = snapshot.targets.get(ref)
        served = self.loaded.peek(*target) if target else None
        return served if served and reach.includes(limit, served.name) else None

    @contextmanager
    def changing(self) -> Iterator[Session]:
        """A transaction that changes a key or reference. Once it ends, no cache has the old one."""
        with self._database.writing() as session:
            yield session
            revision.advance(session)
        wait_for_caches()

    def drop_deleted(self) -> None:
        if held := self.loaded.ids():
            with self._database.reading() as session:
                self.loaded.drop(set(held) - models.existing(session, held))

    def _check(self) -> Snapshot:
        began = time.monotonic()
        with self._database.reading() as session:
            current = revision.current(session)
        if current != self._snapshot.revision:
            self._snapshot = Snapshot(current)
            self.drop_deleted()
        self._snapshot.checked_at = began
        return self._snapshot


def wait_for_caches() -> None:
    """Returns once every process must see what was committed before the call."""
    time.sleep(TRUST_SECONDS)
