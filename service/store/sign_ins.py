"""Browsers that are signed in, by the digest of their token."""

from sqlalchemy import delete, insert, select

from service.store.clock import Now
from service.store.database import Session
from service.store.records import SignInRecord


def add(session: Session, digest: str, key_id: str, seal: str, seconds: float) -> None:
    """Also clears away those that have expired."""
    session.execute(delete(SignInRecord).where(SignInRecord.expires_at <= Now()))
    fields = {"digest": digest, "key_id": key_id, "seal": seal, "expires_at": Now() + seconds}
    session.execute(insert(SignInRecord).values(fields))


def find(session: Session, digest: str) -> SignInRecord | None:
    current = select(SignInRecord).where(SignInRecord.expires_at > Now())
    return session.scalar(current.filter_by(digest=digest))


def remove(session: Session, digest: str) -> None:
    session.execute(delete(SignInRecord).filter_by(digest=digest))
