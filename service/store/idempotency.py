"""What each request with an Idempotency-Key made."""

from sqlalchemy import delete

from service.store.clock import Now
from service.store.database import Session, upsert
from service.store.records import IdempotencyRecord


def find(session: Session, digest: str) -> IdempotencyRecord | None:
    return session.get(IdempotencyRecord, digest)


def add(session: Session, digest: str, fingerprint: str, resource_id: str) -> bool:
    """False if there is one already. Waits for a transaction that is adding the same."""
    values = {"digest": digest, "fingerprint": fingerprint, "resource_id": resource_id}
    new = upsert(session, IdempotencyRecord).values(values).on_conflict_do_nothing()
    return session.scalar(new.returning(IdempotencyRecord.digest)) is not None


def forget(session: Session, digest: str, resource_id: str) -> None:
    session.execute(delete(IdempotencyRecord).filter_by(digest=digest, resource_id=resource_id))


def expire(session: Session, seconds: float) -> None:
    old = IdempotencyRecord.created_at < Now() - seconds
    session.connection().execute(delete(IdempotencyRecord).where(old))
