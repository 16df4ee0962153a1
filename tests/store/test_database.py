import pytest
from sqlalchemy import text

from service.store import database, revision
from service.store.database import Database, DatabaseDownError

on_postgres = pytest.mark.parametrize("database", ["postgres"], indirect=True)


def test_sqlite_syncs_every_commit(tmp_path):
    with Database(None, tmp_path).writing() as session:
        assert session.scalar(text("PRAGMA synchronous")) == 2


@on_postgres
def test_a_process_frozen_in_a_transaction_loses_its_locks(backend, monkeypatch):
    monkeypatch.setattr(database, "TIMEOUT_SECONDS", 1)
    frozen = Database(backend.settings.database_url, backend.settings.data_dir)

    def freeze_while_another_writes():
        with frozen.writing() as session:
            revision.advance(session)
            with backend.database.writing() as other:
                revision.advance(other)

    with pytest.raises(DatabaseDownError):
        freeze_while_another_writes()
    with backend.database.reading() as session:
        assert revision.current(session) == 1
