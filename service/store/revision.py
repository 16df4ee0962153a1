"""The counter that tells each process when its cache of keys and model references is stale."""

from sqlalchemy import select, update

from service.store.database import Session
from service.store.records import RevisionRecord

_CURRENT = select(RevisionRecord.number)


def current(session: Session) -> int:
    return session.connection().execute(_CURRENT).scalar_one()


def advance(session: Session) -> None:
    """Takes its transaction's last lock, so that this row, which all share, causes no deadlock."""
    session.flush()
    session.connection().execute(update(RevisionRecord).values(number=RevisionRecord.number + 1))
