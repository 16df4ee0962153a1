"""Copies one database's rows into another, whichever kind each is."""

from sqlalchemy import Table, delete, insert, select, update

from service.store.database import Session
from service.store.records import DatasetRecord, JobRecord, Record

# Models can be megabytes each.
ROWS_AT_ONCE = 32
# These describe the running of one installation, and would mislead another.
LOCAL = ("holds", "leftovers", "revision", "sign_ins")
WORK = ("datasets", "jobs", "models", "names")
TABLES = [table for table in Record.metadata.sorted_tables if table.name not in LOCAL]


def replace_rows(source: Session, target: Session) -> None:
    for table in reversed(TABLES):
        target.execute(delete(table))
    for table in TABLES:
        _copy(table, source, target)
    # Their workers do not come along.
    running = update(JobRecord).where(JobRecord.state == "running")
    target.execute(running.values(state="queued", started_at=None, progress=None, history=None))


def _copy(table: Table, source: Session, target: Session) -> None:
    # The target numbers the rows anew, in the same order, and so its sequences stay right.
    columns = [column for column in table.columns if column.name != "serial"]
    rows = select(*columns).order_by(*table.primary_key).execution_options(yield_per=ROWS_AT_ONCE)
    for batch in source.execute(rows).mappings().partitions():
        target.execute(insert(table), [dict(row) for row in batch])


def holds_work(session: Session) -> bool:
    tables = (Record.metadata.tables[name] for name in WORK)
    return any(session.scalar(select(select(table).exists())) for table in tables)


def dataset_rows(session: Session) -> dict[str, int]:
    """Each dataset's id, and how many rows it has."""
    datasets = select(DatasetRecord.id, DatasetRecord.description)
    found = session.execute(datasets.execution_options(yield_per=ROWS_AT_ONCE))
    return {dataset_id: description["rows"] for dataset_id, description in found}
