"""What datasets, jobs, models and keys have in common: get, list and delete."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from sqlalchemy import delete, select
from sqlalchemy.orm import InstrumentedAttribute, defer

from service.errors import NotFoundError
from service.store.database import Session
from service.store.records import ID, Resource

R = TypeVar("R", bound=Resource)


@dataclass(frozen=True)
class Paging:
    limit: int = 50
    cursor: int | None = None


@dataclass(frozen=True)
class Page(Generic[R]):
    items: Sequence[R]
    cursor: int | None


def get(
    session: Session, kind: type[R], id: str, lock: Literal["share", "update"] | None = None
) -> R:
    """A lock lasts for the transaction. On SQLite, every writer is alone in any case."""
    query = select(kind).where(kind.id == id)
    if lock:
        query = query.with_for_update(read=lock == "share")
    record = session.scalar(query) if ID.fullmatch(id) else None
    if record is None:
        noun = kind.__tablename__.removesuffix("s")
        raise NotFoundError("not_found", f"There is no {noun} {id!r}. GET /v1/{noun}s lists them.")
    return record


def page(
    session: Session,
    kind: type[R],
    paging: Paging,
    *unread: InstrumentedAttribute[Any],
    **equal: object,
) -> Page[R]:
    query = select(kind).filter_by(**equal).order_by(kind.serial.desc()).limit(paging.limit + 1)
    query = query.options(*map(defer, unread))
    if paging.cursor is not None:
        query = query.where(kind.serial < paging.cursor)
    found = session.scalars(query).all()
    items = found[: paging.limit]
    return Page(items, items[-1].serial if len(found) > len(items) else None)


def add(session: Session, record: R) -> R:
    session.add(record)
    session.flush()
    return record


def remove(session: Session, record: Resource) -> None:
    kind = type(record)
    session.execute(delete(kind).where(kind.id == record.id))
