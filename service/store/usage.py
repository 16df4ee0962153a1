"""What was made from a dataset."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Text, cast, or_, select
from sqlalchemy.orm import defer

from service.store import reach
from service.store.database import Session
from service.store.json_fields import Searchable
from service.store.records import JobRecord, ModelRecord
from service.store.records.scores import ScoreRecord


def models_of(session: Session, dataset_id: str, limit: int) -> Sequence[ModelRecord]:
    """The newest that learned from it."""
    query = select(ModelRecord).where(_learned_from(dataset_id)).order_by(ModelRecord.serial.desc())
    return session.scalars(query.options(defer(ModelRecord.description)).limit(limit)).all()


def is_used(session: Session, dataset_id: str) -> bool:
    """Whether any key's job, model or score refers to it."""
    in_job = or_(
        JobRecord.dataset_id == dataset_id,
        JobRecord.validation_dataset_id == dataset_id,
        _mentions(JobRecord.later_dataset_ids, dataset_id),
    )
    in_model = or_(
        _learned_from(dataset_id), _mentions(Searchable(ModelRecord.history)["options"], dataset_id)
    )
    uses = (
        select(JobRecord.id).where(in_job),
        select(ModelRecord.id).where(in_model),
        select(ScoreRecord.id).where(_mentions(ScoreRecord.result, dataset_id)),
    )
    with reach.limited_to(None):
        return any(session.scalar(use.limit(1)) for use in uses)


def _learned_from(dataset_id: str) -> ColumnElement[bool]:
    is_later = _mentions(Searchable(ModelRecord.outline)["datasets"], dataset_id)
    return or_(ModelRecord.dataset_id == dataset_id, is_later)


def _mentions(document: Any, dataset_id: str) -> ColumnElement[bool]:
    return cast(document, Text).contains(f'"{dataset_id}"', autoescape=True)
