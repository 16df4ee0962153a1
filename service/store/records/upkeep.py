"""What keeps one installation in order."""

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from service.store.clock import Now
from service.store.records.base import Record


class IdempotencyRecord(Record):
    """What a request with an Idempotency-Key made."""

    __tablename__ = "receipts"

    digest: Mapped[str] = mapped_column(primary_key=True)
    fingerprint: Mapped[str]
    resource_id: Mapped[str]
    created_at: Mapped[float] = mapped_column(default=Now(), index=True)


class LeftoverRecord(Record):
    """A dataset's file with no dataset. Once it is no longer expected, it may be removed."""

    __tablename__ = "leftovers"

    id: Mapped[str] = mapped_column(primary_key=True)
    expected_until: Mapped[float | None]


class HoldRecord(Record):
    """A backup under way, during which no dataset's file is removed."""

    __tablename__ = "holds"

    id: Mapped[str] = mapped_column(primary_key=True)
    ends_at: Mapped[float]


class RevisionRecord(Record):
    """One row, counting the changes to what a key or a model reference means."""

    __tablename__ = "revision"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    number: Mapped[int] = mapped_column(BigInteger)
