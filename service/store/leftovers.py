"""The ledger of dataset files that no dataset owns: those on their way in, and on their way out.

A file is entered before it is written, and taken out by the transaction that adds its dataset.
Only a file in the ledger is ever removed, so a wrong or empty database can destroy nothing.
"""

from collections.abc import Sequence

from sqlalchemy import bindparam, delete, exists, insert, or_, select, update

from service.store.clock import Now
from service.store.database import Session
from service.store.records import HoldRecord
from service.store.records import LeftoverRecord as Leftover

_EXPECT = insert(Leftover).values(expected_until=Now() + bindparam("seconds"))
_ADOPT = delete(Leftover).where(
    Leftover.id == bindparam("id"), Leftover.expected_until.is_not(None)
)


def expect(session: Session, dataset_id: str, seconds: float) -> None:
    session.connection().execute(_EXPECT, {"id": dataset_id, "seconds": seconds})


def adopt(session: Session, dataset_id: str) -> bool:
    """False means that the file has been given up, and may be gone."""
    return bool(session.connection().execute(_ADOPT, {"id": dataset_id}).rowcount)


def disown(session: Session, dataset_id: str) -> None:
    session.add(Leftover(id=dataset_id))


def give_up(session: Session, dataset_id: str | None = None) -> None:
    """Stops expecting one file, and all that are overdue."""
    hopeless = or_(Leftover.id == dataset_id, Leftover.expected_until < Now())
    session.connection().execute(update(Leftover).where(hopeless).values(expected_until=None))


def removable(session: Session, **equal: object) -> Sequence[str]:
    is_held = exists().where(HoldRecord.ends_at > Now())
    unwanted = select(Leftover.id).filter_by(expected_until=None, **equal)
    return session.scalars(unwanted.where(~is_held)).all()


def remove(session: Session, dataset_id: str) -> None:
    session.connection().execute(delete(Leftover).where(Leftover.id == dataset_id))


def hold(session: Session, hold_id: str, seconds: float) -> None:
    """Keeps every file for that long, so that a backup finds those of its snapshot."""
    release(session, hold_id)
    session.add(HoldRecord(id=hold_id, ends_at=Now() + seconds))


def release(session: Session, hold_id: str) -> None:
    over = or_(HoldRecord.id == hold_id, HoldRecord.ends_at < Now())
    session.connection().execute(delete(HoldRecord).where(over))
