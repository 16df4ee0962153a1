"""API keys, known only by their digests. A revoked key keeps its row, so it cannot come back."""

from sqlalchemy import select, update

from service.store.clock import Now
from service.store.database import Session
from service.store.records import KeyRecord


def find(session: Session, **equal: object) -> KeyRecord | None:
    return session.scalar(select(KeyRecord).filter_by(**equal).limit(1))


def revoke(session: Session, key: KeyRecord) -> None:
    session.execute(update(KeyRecord).filter_by(id=key.id).values(revoked_at=Now()))
