"""The queue. A job is a row, and a worker holds it under a lease."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Select, Text, Update, and_, bindparam, case, cast, func, or_, select, update

from service.store.clock import Now
from service.store.database import Session
from service.store.records import LIVE_STATES, JobRecord, JobState

Job = JobRecord

# The express lane takes the jobs that are expected to end within this time.
SMALL_SECONDS = 20
# It takes the shortest first, but those below this count as equal, and so keep their order.
TINY_SECONDS = 0.1

_UNHELD = and_(Job.state.in_(LIVE_STATES), or_(Job.state == "queued", Job.lease_ends_at < Now()))
_LENGTH = case((Job.expected_seconds > TINY_SECONDS, Job.expected_seconds), else_=TINY_SECONDS)


def _unheld_within(seconds: float) -> Select[Any]:
    return select(Job.serial).where(_UNHELD, Job.expected_seconds <= seconds)


def _claiming(in_order: Select[Any]) -> Update:
    first = in_order.limit(1).with_for_update(skip_locked=True).correlate(None)
    return (
        update(Job)
        .where(Job.serial == first.scalar_subquery())
        .values(
            state="running",
            attempt=Job.attempt + 1,
            lapses=Job.lapses + case((Job.state == "running", 1), else_=0),
            lease_ends_at=Now() + bindparam("lease_seconds"),
            started_at=Now(),
            progress=None,
            history=None,
        )
        .returning(Job)
        .execution_options(synchronize_session=False)
    )


_CLAIM_OLDEST = _claiming(select(Job.serial).where(_UNHELD).order_by(Job.serial))
_CLAIM_SMALL = _claiming(_unheld_within(SMALL_SECONDS).order_by(_LENGTH, Job.serial))
# These write nothing once the job is cancelled or claimed again. They also set any column that is
# named among their parameters.
_UPDATE_HELD = update(Job).where(
    Job.id == bindparam("held"), Job.attempt == bindparam("held_attempt"), Job.state == "running"
)
_RENEW = _UPDATE_HELD.values(lease_ends_at=Now() + bindparam("lease_seconds"))
_FINISH = _UPDATE_HELD.values(finished_at=Now())
_COUNT = select(func.count()).where(Job.state == bindparam("state"))


def claim(session: Session, lease_seconds: float, express: bool = False) -> Job | None:
    """Takes the next job that is queued, or whose worker let the lease run out."""
    statement = _CLAIM_SMALL if express else _CLAIM_OLDEST
    job: Job | None = session.scalar(statement, {"lease_seconds": lease_seconds})
    return job


def small_job_waits(session: Session, within_seconds: float = SMALL_SECONDS) -> bool:
    return bool(session.scalar(select(_unheld_within(min(within_seconds, SMALL_SECONDS)).exists())))


def renew(session: Session, job: Job, lease_seconds: float, **values: Any) -> bool:
    return _update_held(session, job, _RENEW, lease_seconds=lease_seconds, **values)


def finish(session: Session, job: Job, state: JobState, **values: Any) -> bool:
    return _update_held(session, job, _FINISH, state=state, **values)


def release(session: Session, job: Job, **values: Any) -> bool:
    unstarted = {"started_at": None, "progress": None, "history": None}
    return _update_held(session, job, _UPDATE_HELD, state="queued", **unstarted, **values)


def _update_held(session: Session, job: Job, statement: Update, **values: Any) -> bool:
    """Whether the job was still held."""
    values |= {"held": job.id, "held_attempt": job.attempt}
    return bool(session.connection().execute(statement, values).rowcount)


def cancel(session: Session, job: Job) -> None:
    session.execute(
        update(Job).where(Job.id == job.id).values(state="cancelled", finished_at=Now())
    )
    session.refresh(job)


def count(session: Session, state: JobState) -> int:
    return session.scalar(_COUNT, {"state": state}) or 0


def live(session: Session, dataset_id: str) -> Sequence[str]:
    """The ids of the jobs that still need a dataset."""
    is_later = cast(Job.later_dataset_ids, Text).contains(f'"{dataset_id}"', autoescape=True)
    uses = or_(Job.dataset_id == dataset_id, Job.validation_dataset_id == dataset_id, is_later)
    return session.scalars(select(Job.id).where(Job.state.in_(LIVE_STATES), uses)).all()


def recent_durations(session: Session, limit: int) -> list[tuple[float, float]]:
    """The seconds that the latest jobs to succeed spent queued, and running."""
    durations = select(Job.started_at - Job.created_at, Job.finished_at - Job.started_at)
    latest = durations.where(Job.state == "succeeded").order_by(Job.serial.desc()).limit(limit)
    return [(queued or 0, running or 0) for queued, running in session.execute(latest)]
