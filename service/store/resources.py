"""What datasets, jobs, models and keys have in common: get, find, list and delete."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any, Literal

from sqlalchemy import (
    JSON,
    Select,
    Text,
    bindparam,
    cast,
    delete,
    func,
    inspect,
    literal,
    or_,
    select,
)
from sqlalchemy.orm import InstrumentedAttribute, defer

from service.errors import NotFoundError
from service.store.database import Session
from service.store.json_fields import Searchable
from service.store.records import ID, DatasetRecord, JobRecord, ModelRecord, Resource

# A page ends early once its records hold this much JSON.
MAX_PAGE_CHARACTERS = 8 * 2**20
SEARCHED = ("name", "filename", "state")


@dataclass(frozen=True)
class Paging:
    """With `q`, only records that hold each of its words in a name, a file's name or a target."""

    limit: int = 50
    cursor: int | None = None
    q: str = ""


@dataclass(frozen=True)
class Page[R: Resource]:
    items: Sequence[R]
    cursor: int | None


def get[R: Resource](
    session: Session, kind: type[R], id: str, lock: Literal["share", "update"] | None = None
) -> R:
    """A lock lasts for the transaction. On SQLite, every writer is alone in any case."""
    record: R | None = session.scalar(_by_id(kind, lock), {"id": id}) if ID.fullmatch(id) else None
    if record is None:
        raise _not_found(kind, id)
    return record


@cache
def _by_id(kind: type[Resource], lock: str | None) -> Select[Any]:
    """Building a statement takes longer than running it."""
    query = select(kind).where(kind.id == bindparam("id"))
    return query.with_for_update(read=lock == "share") if lock else query


def find[R: Resource](session: Session, kind: type[R], **equal: object) -> R | None:
    return session.scalar(select(kind).filter_by(**equal).limit(1))


def page[R: Resource](
    session: Session,
    kind: type[R],
    paging: Paging,
    *unread: InstrumentedAttribute[Any],
    **equal: object,
) -> Page[R]:
    query = select(kind).filter_by(**equal).order_by(kind.serial.desc())
    query = query.where(*(_mentions(kind, word) for word in paging.q.split()))
    if paging.cursor is not None:
        query = query.where(kind.serial < paging.cursor)
    sizing = query.with_only_columns(kind.serial, _characters(kind, unread))
    sizes = session.execute(sizing.limit(paging.limit + 1)).all()
    before = accumulate((size for _, size in sizes), initial=0)
    fitting = zip(sizes[: paging.limit], before, strict=False)
    serials = [serial for (serial, _), spent in fitting if spent < MAX_PAGE_CHARACTERS]
    query = query.where(kind.serial.in_(serials)).options(*map(defer, unread))
    return Page(session.scalars(query).all(), serials[-1] if len(sizes) > len(serials) else None)


def _mentions(kind: type[Resource], word: str) -> Any:
    texts: list[Any] = [getattr(kind, key) for key in SEARCHED if hasattr(kind, key)]
    if issubclass(kind, JobRecord | ModelRecord):
        about = kind.options if issubclass(kind, JobRecord) else kind.outline
        file = select(DatasetRecord.filename).where(DatasetRecord.id == kind.dataset_id)
        texts += [Searchable(about)["target"].as_string(), file.scalar_subquery()]
    # SQLite knows the cases of ASCII letters only.
    spellings = {word, word.lower(), word.capitalize(), word.upper()}
    held = (text.icontains(each, autoescape=True) for text in texts for each in sorted(spellings))
    return or_(kind.id.startswith(word, autoescape=True), *held)


def _characters[R: Resource](kind: type[R], unread: Sequence[InstrumentedAttribute[Any]]) -> Any:
    """The length of the JSON that a record is loaded with."""
    skipped = {column.key for column in unread}
    total: Any = literal(0)
    for field in inspect(kind).column_attrs:
        column = field.columns[0]
        if isinstance(column.type, JSON) and not field.deferred and field.key not in skipped:
            total += func.coalesce(func.length(cast(column, Text)), 0)
    return total


def read[R: Resource](session: Session, kind: type[R], id: str, column: Any) -> Any:
    """A deferred column. Loaded as an attribute, it would crash if the record was just deleted."""
    if (row := session.execute(select(column).where(kind.id == id)).first()) is None:
        raise _not_found(kind, id)
    return row[0]


def _not_found[R: Resource](kind: type[R], id: str) -> NotFoundError:
    noun = kind.__tablename__.removesuffix("s")
    return NotFoundError("not_found", f"There is no {noun} {id!r}. GET /v1/{noun}s lists them.")


def add[R: Resource](session: Session, record: R) -> R:
    session.add(record)
    session.flush()
    return record


def remove(session: Session, record: Resource) -> None:
    kind = type(record)
    session.execute(delete(kind).where(kind.id == record.id))
