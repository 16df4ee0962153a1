"""Counts of the rows that models were asked about."""

from sqlalchemy import BigInteger, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from service.store.records.base import Record


class DriftCountRecord(Record):
    """An hour's tally, or a whole day's under its first hour. Hours count from 1970, UTC."""

    __tablename__ = "drift_counts"

    model_id: Mapped[str] = mapped_column(
        ForeignKey("models.id", ondelete="CASCADE"), primary_key=True
    )
    hour: Mapped[int] = mapped_column(primary_key=True)
    # Little-endian float64, compressed with zlib.
    tally: Mapped[bytes]


class DriftVerdictRecord(Record):
    """The latest check of a model's recent requests, so that a scrape loads no model."""

    __tablename__ = "drift_verdicts"

    model_id: Mapped[str] = mapped_column(
        ForeignKey("models.id", ondelete="CASCADE"), primary_key=True
    )
    checked_at: Mapped[float]
    rows: Mapped[int] = mapped_column(BigInteger)
    drifted_columns: Mapped[int]
