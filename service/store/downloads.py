"""Files that wait to be downloaded. They stand in the ledger of leftovers, and so are swept."""

from collections.abc import Sequence

from sqlalchemy import select

from service.store.database import Session
from service.store.records import LeftoverRecord as Leftover


def waiting(session: Session, prefix: str) -> Sequence[str]:
    """The newest first."""
    query = select(Leftover.id).where(Leftover.id.startswith(prefix, autoescape=True))
    query = query.where(Leftover.expected_until.is_not(None))
    return session.scalars(query.order_by(Leftover.expected_until.desc())).all()
