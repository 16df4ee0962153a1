"""Models by reference: an id, `name`, `name@3` or `name@alias`."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import defer

from service.errors import NotFoundError
from service.store.database import Session, upsert
from service.store.records import ID, AliasRecord, ModelRecord, NameRecord

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
ALIAS = re.compile(r"[A-Za-z][A-Za-z0-9._-]{0,63}")
VERSION = re.compile(r"[0-9]{1,9}")


def find(session: Session, ref: str, lock: bool = False, *unread: Any) -> ModelRecord | None:
    if (query := _select(ref)) is None:
        return None
    query = query.options(*map(defer, unread))
    return session.scalar(query.with_for_update(of=ModelRecord) if lock else query)


def get(session: Session, ref: str, lock: bool = False) -> ModelRecord:
    """Without its description, which in a model from 0.1.0 has all of θ."""
    if (record := find(session, ref, lock, ModelRecord.description)) is None:
        raise NotFoundError("not_found", f"There is no model {ref!r}. GET /v1/models lists them.")
    return record


def existing(session: Session, ids: Sequence[str]) -> set[str]:
    return set(session.scalars(select(ModelRecord.id).where(ModelRecord.id.in_(ids))))


def _select(ref: str) -> Select[ModelRecord] | None:
    if ID.fullmatch(ref):
        return select(ModelRecord).where(ModelRecord.id == ref)
    name, at, tag = ref.partition("@")
    if not NAME.fullmatch(name):
        return None
    versions = select(ModelRecord).where(ModelRecord.name == name)
    if not at:
        return versions.order_by(ModelRecord.version.desc()).limit(1)
    if VERSION.fullmatch(tag):
        return versions.where(ModelRecord.version == int(tag))
    if ALIAS.fullmatch(tag):
        return versions.join(AliasRecord).where(AliasRecord.name == name, AliasRecord.alias == tag)
    return None


def next_version(session: Session, name: str) -> int:
    first = upsert(session, NameRecord).values(name=name, last_version=1)
    later = first.on_conflict_do_update(
        index_elements=["name"], set_={"last_version": NameRecord.last_version + 1}
    )
    return session.execute(later.returning(NameRecord.last_version)).scalar_one()


def set_alias(session: Session, alias: str, model: ModelRecord) -> None:
    new = upsert(session, AliasRecord).values(name=model.name, alias=alias, model_id=model.id)
    session.execute(
        new.on_conflict_do_update(index_elements=["name", "alias"], set_={"model_id": model.id})
    )


def remove_alias(session: Session, name: str, alias: str) -> None:
    session.execute(delete(AliasRecord).filter_by(name=name, alias=alias))


def aliases(session: Session, name: str) -> Sequence[tuple[str, ModelRecord]]:
    query = select(AliasRecord.alias, ModelRecord).join(ModelRecord).where(AliasRecord.name == name)
    query = query.options(defer(ModelRecord.description), defer(ModelRecord.outline))
    return [(alias, model) for alias, model in session.execute(query.order_by(AliasRecord.alias))]
