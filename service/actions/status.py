"""How the service is doing."""

from dataclasses import dataclass

from service.actions.backend import Backend
from service.store import jobs

RECENT_JOBS = 100


@dataclass(frozen=True)
class Queue:
    queued: int
    running: int
    recent_durations: list[tuple[float, float]]


def check_ready(backend: Backend) -> None:
    backend.disk.check()  # First, since a disk that hangs would hang SQLite too.
    backend.cache.get()  # All but one of its callers give up on a database that hangs.
    backend.database.check_writable()


def queue(backend: Backend) -> Queue:
    with backend.database.reading() as session:
        return Queue(
            jobs.count(session, "queued"),
            jobs.count(session, "running"),
            jobs.recent_durations(session, RECENT_JOBS),
        )
