"""Aliases, and the history of their moves."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, select

from service.store import resources
from service.store.database import Session, upsert
from service.store.records import AliasRecord, ModelRecord, new_id
from service.store.records.aliases import MoveRecord

MAX_MOVES_PER_ALIAS = 1000
# Aliases that were deleted have a history too, and there may be any number of them.
MAX_MOVES_PER_NAME = 10_000


@dataclass(frozen=True)
class Alias:
    name: str
    alias: str
    version: int | None
    model: str
    threshold: float | None


def of_name(session: Session, name: str, *only: ColumnElement[bool]) -> Sequence[Alias]:
    columns = AliasRecord.alias, ModelRecord.version, ModelRecord.id, AliasRecord.threshold
    query = select(*columns).join_from(AliasRecord, ModelRecord).order_by(AliasRecord.alias)
    rows = session.execute(query.where(AliasRecord.name == name, *only))
    return [Alias(name, *row) for row in rows]


def find(session: Session, name: str, alias: str) -> Alias | None:
    return next(iter(of_name(session, name, AliasRecord.alias == alias)), None)


def put(session: Session, before: Alias | None, after: Alias, key_id: str) -> None:
    """The caller holds the name's lock, so that each move starts where the last one ended."""
    target = {"model_id": after.model, "threshold": after.threshold}
    new = upsert(session, AliasRecord).values(name=after.name, alias=after.alias, **target)
    session.execute(new.on_conflict_do_update(index_elements=["name", "alias"], set_=target))
    move = MoveRecord(name=after.name, alias=after.alias, key_id=key_id)
    move.version, move.threshold = after.version, after.threshold
    _record(session, move, before)


def remove(session: Session, before: Alias, key_id: str) -> None:
    session.execute(delete(AliasRecord).filter_by(name=before.name, alias=before.alias))
    _record(session, MoveRecord(name=before.name, alias=before.alias, key_id=key_id), before)


def forget_moves(session: Session, name: str) -> None:
    _keep_latest(session, 0, name=name)


def _record(session: Session, move: MoveRecord, before: Alias | None) -> None:
    move.id = new_id("move")
    if before:
        move.previous_version, move.previous_threshold = before.version, before.threshold
    resources.add(session, move)
    _keep_latest(session, MAX_MOVES_PER_ALIAS, name=move.name, alias=move.alias)
    _keep_latest(session, MAX_MOVES_PER_NAME, name=move.name)


def _keep_latest(session: Session, count: int, **equal: str) -> None:
    newest_first = select(MoveRecord.serial).filter_by(**equal).order_by(MoveRecord.serial.desc())
    if (last := session.scalar(newest_first.offset(count).limit(1))) is not None:
        session.execute(delete(MoveRecord).filter_by(**equal).where(MoveRecord.serial <= last))
