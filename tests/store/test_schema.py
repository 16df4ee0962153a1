import subprocess

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from service.errors import SetupError
from service.store.records import Record
from service.store.schema import migrate
from tests.running import THETA, clean_environment


def test_the_migrations_equal_the_records(backend):
    with backend.database.reading() as session:
        context = MigrationContext.configure(session.connection())
        assert compare_metadata(context, Record.metadata) == []


def test_a_database_from_a_newer_release_is_refused(backend):
    with backend.database.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SetupError, match="newer release"):
        migrate(backend.database)


def test_processes_that_start_together_all_migrate(tmp_path, database):
    where = {"cwd": tmp_path, "env": clean_environment() | database}
    processes = [subprocess.Popen([THETA, "migrate"], **where) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
