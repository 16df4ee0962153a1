"""What each request with an Idempotency-Key made."""

from sqlalchemy import delete

from service.store.clock import Now
from service.store.database import Session, upsert
from service.store.records import ReceiptRecord


def find(session: Session, digest: str) -> ReceiptRecord | None:
    return session.get(ReceiptRecord, digest)


def add(session: Session, digest: str, fingerprint: str, resource_id: str) -> bool:
    """False if there is one already. Waits for a transaction that is adding the same."""
    values = {"digest": digest, "fingerprint": fingerprint, "resource_id": resource_id}
    new = upsert(session, ReceiptRecord).values(values).on_conflict_do_nothing()
    return session.scalar(new.returning(ReceiptRecord.digest)) is not None


def expire(session: Session, seconds: float) -> None:
    old = ReceiptRecord.created_at < Now() - seconds
    session.connection().execute(delete(ReceiptRecord).where(old))
