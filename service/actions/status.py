"""How the service is doing."""

from service.actions.backend import Backend
from service.store import jobs
from service.store.records import LIVE_STATES

RECENT_JOBS = 100


def check_ready(backend: Backend) -> None:
    backend.disk.check()  # First, since a disk that hangs would hang SQLite too.
    backend.cache.get()  # All but one of its callers give up on a database that hangs.
    backend.database.check_writable()


def job_figures(backend: Backend) -> tuple[dict[str, int], list[tuple[float, float]]]:
    """The count of live jobs by state, and the seconds that recent ones spent in each state."""
    with backend.database.reading() as session:
        counts: dict[str, int] = {state: jobs.count(session, state) for state in LIVE_STATES}
        return counts, jobs.recent_durations(session, RECENT_JOBS)
