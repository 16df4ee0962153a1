"""Datasets by reference: an id, or a name, which is never shaped like one."""

from typing import Literal

from sqlalchemy.exc import IntegrityError

from service.errors import ConflictError
from service.store import resources
from service.store.database import Session
from service.store.models import NAME
from service.store.records import ID, DatasetRecord


def get(
    session: Session, ref: str, lock: Literal["share", "update"] | None = None
) -> DatasetRecord:
    is_name = NAME.fullmatch(ref) and not ID.fullmatch(ref)
    named = resources.find(session, DatasetRecord, name=ref) if is_name else None
    return resources.get(session, DatasetRecord, named.id if named else ref, lock)


def rename(session: Session, dataset: DatasetRecord, name: str | None) -> None:
    dataset.name = name
    try:
        session.flush()
    except IntegrityError:
        detail = f"A dataset is already named {name!r}. Choose another name, or rename that one."
        raise ConflictError("name_taken", detail) from None
