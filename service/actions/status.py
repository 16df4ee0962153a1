"""How the service is doing."""

from dataclasses import dataclass

from service.actions.backend import Backend
from service.store import jobs, revision

RECENT_JOBS = 100


@dataclass(frozen=True)
class Queue:
    queued: int
    running: int
    recent_durations: list[tuple[float, float]]


def check_ready(backend: Backend) -> None:
    with backend.database.reading() as session:
        revision.current(session)


def queue(backend: Backend) -> Queue:
    with backend.database.reading() as session:
        return Queue(
            jobs.count(session, "queued"),
            jobs.count(session, "running"),
            jobs.recent_durations(session, RECENT_JOBS),
        )
