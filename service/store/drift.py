"""Each model's tallies: by the hour for a week, by the day for a quarter, and then no longer."""

import zlib
from collections.abc import Sequence

import numpy as np
from sqlalchemy import delete, select

from service.blocks import Floats
from service.store.database import Session, upsert
from service.store.records import ModelRecord
from service.store.records.drift import DriftCountRecord as Count
from service.store.records.drift import DriftVerdictRecord as Verdict

HOUR_SECONDS, DAY_HOURS = 3600, 24
HOURLY_DAYS, KEPT_DAYS = 7, 90


def hour_of(seconds: float) -> int:
    return int(seconds // HOUR_SECONDS)


def first_hour(since: float | None, now: float) -> int:
    """Where the counts from `since` on begin: at its hour, or its day if that is all there is."""
    today = _midnight(hour_of(now))
    hour = max(hour_of(since or 0), today - KEPT_DAYS * DAY_HOURS)
    return _midnight(hour) if hour < today - HOURLY_DAYS * DAY_HOURS else hour


def add(session: Session, model_id: str, hour: int, tally: Floats) -> None:
    """Does nothing if the model has been deleted."""
    if not _hold(session, model_id):
        return
    if _add(session, model_id, hour, tally):
        _compact(session, model_id, _midnight(hour))


def total(session: Session, model_id: str, first: int, size: int) -> Floats:
    found = select(Count.tally).where(Count.model_id == model_id, Count.hour >= first)
    stored = session.scalars(found.execution_options(yield_per=16))
    return sum(map(_unpacked, stored), np.zeros(size))


def note_verdict(session: Session, model_id: str, **fields: float) -> None:
    if _hold(session, model_id):
        row = upsert(session, Verdict).values(model_id=model_id, **fields)
        session.execute(row.on_conflict_do_update(index_elements=["model_id"], set_=fields))


def verdicts(session: Session, since: float) -> Sequence[tuple[str, int, int]]:
    """Each model's label, rows and drifted columns."""
    model = ModelRecord.id, ModelRecord.name, ModelRecord.version
    found = select(*model, Verdict.rows, Verdict.drifted_columns).join_from(Verdict, ModelRecord)
    return [
        (f"{name}@{version}" if name else id, rows, drifted)
        for id, name, version, rows, drifted in session.execute(
            found.where(Verdict.checked_at >= since)
        )
    ]


def _hold(session: Session, model_id: str) -> bool:
    """Writers take turns on the model's record, which also keeps it from being deleted."""
    found = select(ModelRecord.id).where(ModelRecord.id == model_id)
    return session.scalar(found.with_for_update(key_share=True)) is not None


def _add(session: Session, model_id: str, hour: int, tally: Floats) -> bool:
    """Whether the hour is new."""
    if record := session.get(Count, (model_id, hour)):
        record.tally = _packed(_unpacked(record.tally) + tally)
    else:
        session.add(Count(model_id=model_id, hour=hour, tally=_packed(tally)))
    return record is None


def _compact(session: Session, model_id: str, today: int) -> None:
    own = Count.model_id == model_id
    session.execute(delete(Count).where(own, Count.hour < today - KEPT_DAYS * DAY_HOURS))
    aged = Count.hour < today - HOURLY_DAYS * DAY_HOURS, Count.hour % DAY_HOURS != 0
    for hour in session.scalars(select(Count.hour).where(own, *aged)).all():
        record = session.get_one(Count, (model_id, hour))
        _add(session, model_id, _midnight(hour), _unpacked(record.tally))
        session.delete(record)
        session.flush()


def _midnight(hour: int) -> int:
    return hour - hour % DAY_HOURS


def _packed(tally: Floats) -> bytes:
    return zlib.compress(tally.astype("<f8").tobytes(), 1)


def _unpacked(stored: bytes) -> Floats:
    return np.frombuffer(zlib.decompress(stored), "<f8")
