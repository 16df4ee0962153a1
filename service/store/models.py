"""Models by reference: an id, `name`, `name@3` or `name@alias`."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

from sqlalchemy import Select, String, bindparam, null, select
from sqlalchemy.orm import defer

from service.errors import NotFoundError
from service.store import reach
from service.store.database import Session, upsert
from service.store.records import ID, AliasRecord, ModelRecord, NameRecord

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
ALIAS = re.compile(r"[A-Za-z][A-Za-z0-9._-]{0,63}")
VERSION = re.compile(r"[0-9]{1,9}")

Form = Literal["id", "latest", "version", "alias"]


def find(session: Session, ref: str, lock: bool = False, *unread: Any) -> ModelRecord | None:
    form, given = _parsed(ref)
    return session.scalar(_records(form, lock, *unread), given) if form else None


def get(session: Session, ref: str, lock: bool = False) -> ModelRecord:
    """Without its description, which in a model from 0.1.0 has all of θ."""
    if (record := find(session, ref, lock, ModelRecord.description)) is None:
        raise not_found(ref)
    return record


def resolve(session: Session, ref: str) -> tuple[str, float | None]:
    """The model's id, and the alias's threshold. In one statement, since both move together."""
    form, given = _parsed(ref)
    if form and (row := session.execute(_targets(form), given).first()):
        return row[0], row[1]
    raise not_found(ref)


def not_found(ref: str) -> NotFoundError:
    return NotFoundError("not_found", f"There is no model {ref!r}. GET /v1/models lists them.")


def existing(session: Session, ids: Sequence[str]) -> set[str]:
    """For a process's own upkeep, so whatever the key of the request in hand."""
    with reach.limited_to(None):
        return set(session.scalars(select(ModelRecord.id).where(ModelRecord.id.in_(ids))))


def _parsed(ref: str) -> tuple[Form | None, dict[str, str | int]]:
    """Its form, if it has one, and the parameters of that form's statement."""
    name, at, tag = ref.partition("@")
    if ID.fullmatch(ref):
        return "id", {"id": ref}
    if not NAME.fullmatch(name):
        return None, {}
    if not at:
        return "latest", {"name": name}
    if VERSION.fullmatch(tag):
        return "version", {"name": name, "version": int(tag)}
    return "alias" if ALIAS.fullmatch(tag) else None, {"name": name, "alias": tag}


@cache
def _records(form: Form, lock: bool, *unread: Any) -> Select[ModelRecord]:
    """Building a statement takes longer than running it."""
    query = _select(form).options(*map(defer, unread))
    return query.with_for_update(of=ModelRecord) if lock else query


@cache
def _targets(form: Form) -> Select[Any, Any]:
    threshold = AliasRecord.threshold if form == "alias" else null()
    return _select(form).with_only_columns(ModelRecord.id, threshold)


def _select(form: Form) -> Select[ModelRecord]:
    versions = select(ModelRecord).where(
        ModelRecord.name == (name := bindparam("name", type_=String))
    )
    match form:
        case "id":
            return select(ModelRecord).where(ModelRecord.id == bindparam("id"))
        case "latest":
            return versions.order_by(ModelRecord.version.desc()).limit(1)
        case "version":
            return versions.where(ModelRecord.version == bindparam("version"))
        case "alias":
            is_named = AliasRecord.name == name, AliasRecord.alias == bindparam("alias")
            return versions.join(AliasRecord).where(*is_named)


def next_version(session: Session, name: str) -> int:
    first = upsert(session, NameRecord).values(name=name, last_version=1)
    later = first.on_conflict_do_update(
        index_elements=["name"], set_={"last_version": NameRecord.last_version + 1}
    )
    return session.execute(later.returning(NameRecord.last_version)).scalar_one()


def lock_name(session: Session, name: str) -> None:
    """Moves of a name's aliases, and its versions' comings and goings, take turns by this."""
    session.execute(select(NameRecord.name).filter_by(name=name).with_for_update())
