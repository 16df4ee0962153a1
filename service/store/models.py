"""Models by reference: an id, `name`, `name@3` or `name@alias`."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Select, null, select
from sqlalchemy.orm import defer

from service.errors import NotFoundError
from service.store import reach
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
        raise not_found(ref)
    return record


def resolve(session: Session, ref: str) -> tuple[str, float | None]:
    """The model's id, and the alias's threshold. In one statement, since both move together."""
    threshold = AliasRecord.threshold if ALIAS.fullmatch(ref.partition("@")[2]) else null()
    if (query := _select(ref)) is not None:
        for row in session.execute(query.with_only_columns(ModelRecord.id, threshold)).all():
            return row[0], row[1]
    raise not_found(ref)


def not_found(ref: str) -> NotFoundError:
    return NotFoundError("not_found", f"There is no model {ref!r}. GET /v1/models lists them.")


def existing(session: Session, ids: Sequence[str]) -> set[str]:
    """For a process's own upkeep, so whatever the key of the request in hand."""
    with reach.limited_to(None):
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


def lock_name(session: Session, name: str) -> None:
    """Moves of a name's aliases, and its versions' comings and goings, take turns by this."""
    session.execute(select(NameRecord.name).filter_by(name=name).with_for_update())
