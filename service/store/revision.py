"""The counter that tells each process when its cache of keys and model references is stale."""

from sqlalchemy import select, update

from service.store.database import Session
from service.store.records import RevisionRecord

_CURRENT = select(RevisionRecord.number)


def current(session: Session) -> int:
    return session.connection().execute(_CURRENT).scalar_one()


def advance(session: Session) -> None:
    """To be a transaction's last lock: it is shared by all, and so cannot cause a deadlock."""
    session.connection().execute(update(RevisionRecord).values(number=RevisionRecord.number + 1))
