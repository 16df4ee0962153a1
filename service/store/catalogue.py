"""Models as people look for them: by name, with their aliases and what they were made from."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import aliased

from service.store import resources
from service.store.aliases import Alias
from service.store.database import Session
from service.store.json_fields import Searchable
from service.store.records import AliasRecord, DatasetRecord, JobRecord, ModelRecord
from service.store.records.aliases import MoveRecord
from service.store.resources import Page, Paging


def newest(session: Session, paging: Paging) -> Page[ModelRecord]:
    """Each name's latest version, and each model with no name."""
    other = aliased(ModelRecord)
    latest = select(func.max(other.serial)).where(other.name == ModelRecord.name)
    serial = func.coalesce(latest.scalar_subquery(), ModelRecord.serial)
    return resources.page(session, ModelRecord, paging, ModelRecord.description, serial=serial)


def version_counts(session: Session, names: Sequence[str]) -> dict[str | None, int]:
    query = select(ModelRecord.name, func.count(ModelRecord.id)).where(ModelRecord.name.in_(names))
    return {row[0]: row[1] for row in session.execute(query.group_by(ModelRecord.name))}


def aliases_of(session: Session, names: Sequence[str]) -> list[Alias]:
    own = AliasRecord.name, AliasRecord.alias
    query = select(*own, ModelRecord.version, ModelRecord.id, AliasRecord.threshold)
    query = query.join_from(AliasRecord, ModelRecord).where(AliasRecord.name.in_(names))
    return [Alias(*row) for row in session.execute(query.order_by(AliasRecord.alias))]


def versions(session: Session, name: str, most: int) -> list[int]:
    query = select(ModelRecord.version).where(ModelRecord.name == name)
    found = session.scalars(query.order_by(ModelRecord.version.desc()).limit(most))
    return [version for version in found if version]


def verdict(session: Session, model_id: str) -> str | None:
    said = Searchable(ModelRecord.document)["diagnosis", "verdict"].as_string()
    found: str | None = session.scalar(select(said).where(ModelRecord.id == model_id))
    return found


def last_move(session: Session, name: str, alias: str) -> MoveRecord | None:
    query = select(MoveRecord).filter_by(name=name, alias=alias)
    return session.scalar(query.order_by(MoveRecord.serial.desc()).limit(1))


def has_job(session: Session, job_id: str) -> bool:
    # With its name, so that a limited key is not told of another's job.
    query = select(JobRecord.id, JobRecord.name).where(JobRecord.id == job_id)
    return session.execute(query).first() is not None


def datasets(session: Session, most: int, ids: Sequence[str] | None = None) -> Sequence[Any]:
    """The `id`, `title`, `rows` and `created_at` of the newest, without their descriptions."""
    title = func.coalesce(DatasetRecord.name, DatasetRecord.filename, DatasetRecord.id)
    rows = Searchable(DatasetRecord.description)["rows"].as_integer()
    query = select(DatasetRecord.id, title.label("title"), rows.label("rows"))
    query = query.add_columns(DatasetRecord.created_at)
    if ids is not None:
        query = query.where(DatasetRecord.id.in_(ids))
    return session.execute(query.order_by(DatasetRecord.serial.desc()).limit(most)).all()
