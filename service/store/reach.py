"""What a key that is limited to some model names can reach.

While a limit is set, every session behaves as if other names' models, aliases and jobs, and other
keys' datasets, were not there. No route or action has to ask, so none can forget to.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sqlalchemy import ColumnElement, Select, event, insert, select
from sqlalchemy.orm import ORMExecuteState, QueryContext, Session, with_loader_criteria
from sqlalchemy.orm.attributes import set_committed_value
from sqlalchemy.sql.functions import count

from service.errors import ForbiddenError
from service.notices import quoted
from service.store.records import AliasRecord, DatasetRecord, JobRecord, ModelRecord
from service.store.records.access import DatasetOwnerRecord
from service.store.records.aliases import MoveRecord

# None for no limit.
Names = frozenset[str] | None
NAMED = (ModelRecord, AliasRecord, MoveRecord, JobRecord)

names: ContextVar[Names] = ContextVar("reach", default=None)


def includes(limit: Names, name: str | None) -> bool:
    return limit is None or name in limit


@contextmanager
def limited_to(limit: Names) -> Iterator[None]:
    token = names.set(limit)
    try:
        yield
    finally:
        names.reset(token)


@event.listens_for(Session, "do_orm_execute")
def _hide_others(state: ORMExecuteState) -> None:
    if (limit := names.get()) is None or state.is_insert:
        return
    own = sorted(limit)
    kinds = [kind for kind in NAMED if not (kind is JobRecord and _is_tally(state.statement))]
    state.statement = state.statement.options(
        *(with_loader_criteria(kind, kind.name.in_(own), include_aliases=True) for kind in kinds),
        with_loader_criteria(DatasetRecord, _is_owned(own), include_aliases=True),
    )


def _is_tally(statement: object) -> bool:
    """Whether it asks only how many jobs there are, or for their ids, which open nothing.

    The queue's limit, and the hold that a job has on its dataset, go by everybody's jobs.
    """
    return isinstance(statement, Select) and all(
        isinstance(column, count) or column.shares_lineage(JobRecord.__table__.c.id)
        for column in statement.selected_columns
    )


def _is_owned(own: list[str]) -> ColumnElement[bool]:
    """Uploaded by a key with none but these names, so a key's replacement keeps its datasets."""
    owned = select(DatasetOwnerRecord.dataset_id)
    ours = DatasetOwnerRecord.name.in_(own)
    return DatasetRecord.id.in_(owned.where(ours).except_(owned.where(~ours)))


@event.listens_for(JobRecord, "load")
def _hide_origin(job: JobRecord, context: QueryContext) -> None:
    """A key with a wider reach may have trained one of these names like another."""
    if names.get() is not None and job.like_model_id:
        origin = select(ModelRecord.id).where(ModelRecord.id == job.like_model_id)
        set_committed_value(job, "like_model_id", context.session.scalar(origin))


@event.listens_for(Session, "before_flush")
def _refuse_other_names(session: Session, *_: object) -> None:
    """Alike whether or not the name is taken."""
    if (limit := names.get()) is None:
        return
    for record in (*session.new, *session.dirty):
        if isinstance(record, NAMED) and record.name not in limit:
            detail = (
                f"This key is limited to {quoted(sorted(limit))}. Give one of those as the name."
            )
            raise ForbiddenError("forbidden", detail)


@event.listens_for(Session, "after_flush")
def _note_owners(session: Session, _: object) -> None:
    for record in session.new:
        if isinstance(record, DatasetRecord) and (limit := names.get()):
            owners = [{"dataset_id": record.id, "name": name} for name in limit]
            session.connection().execute(insert(DatasetOwnerRecord), owners)
