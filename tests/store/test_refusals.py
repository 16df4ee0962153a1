"""Databases that answer but cannot be used, as each command reports them."""

import secrets
from contextlib import closing

import psycopg
import pytest
from click.testing import CliRunner
from sqlalchemy import text

from service import cli, logs
from service.store import revision
from service.store.database import Database, DatabaseRefusesError
from service.store.schema import migrate
from tests.running import free_port

VERSIONS = "CREATE TABLE alembic_version (version_num varchar(32))"


@pytest.fixture
def complaints(tmp_path, monkeypatch):
    """The one line that each command ends with. Those that only read come last."""
    monkeypatch.setattr(logs, "configure", lambda _: None)
    commands = [
        *(["serve", "--port", str(free_port())], ["worker"], ["migrate"], ["keys", "list"]),
        *(["restore", str(tmp_path)], ["check"], ["backup", str(tmp_path / "backup")]),
    ]

    def run(url):
        settings = {"THETA_DATA_DIR": str(tmp_path), "THETA_DATABASE_URL": url}
        results = [CliRunner().invoke(cli.main, command, env=settings) for command in commands]
        assert all(type(each.exception) is SystemExit for each in results), results
        assert [len(each.stderr.splitlines()) for each in results] == [1] * len(commands)
        return [each.stderr for each in results]

    return run


def administer(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


@pytest.mark.parametrize(
    "statements",
    [
        ["CREATE TABLE jobs (title text)"],
        [VERSIONS],
        [VERSIONS, "INSERT INTO alembic_version VALUES ('ae1027a6acf')"],
        [VERSIONS, "INSERT INTO alembic_version VALUES ('0001')"],
        [VERSIONS, "INSERT INTO alembic_version VALUES ('a'), ('b')"],
    ],
)
def test_another_applications_tables_are_named(complaints, database, tmp_path, statements):
    url = database.get("THETA_DATABASE_URL")
    with closing(Database(url, tmp_path)) as theirs, theirs.writing() as session:
        for statement in statements:
            session.execute(text(statement))
    table = statements[0].split()[2]
    assert all(f"another application's tables: {table}." in line for line in complaints(url))


def test_tables_under_other_names_are_no_obstacle(database, tmp_path):
    with closing(Database(database.get("THETA_DATABASE_URL"), tmp_path)) as shared:
        with shared.writing() as session:
            session.execute(text("CREATE TABLE orders (title text)"))
        migrate(shared)
        shared.check_writable()


@pytest.mark.parametrize("right", ["CREATE", "ALL"])
def test_a_role_without_rights_is_told_which_it_needs(complaints, postgres, right):
    url, role = postgres.new_database(), f"guest_{secrets.token_hex(4)}"
    administer(url, f"CREATE ROLE {role} LOGIN", f"REVOKE {right} ON SCHEMA public FROM PUBLIC")
    lines = complaints(url.replace("theta@", f"{role}@"))
    assert all("USAGE and CREATE" in line for line in lines[:-2])


@pytest.mark.parametrize(
    ("option", "named"),
    [
        ("pgbouncer=true", "'pgbouncer'"),
        ("autocommit=1", "'autocommit'"),
        ("sslmode=allow&sslmode=prefer", "'sslmode'"),
        ("sslmode=maybe", "sslmode"),
        ("connect_timeout=soon", "connect_timeout"),
        ("port=x", "THETA_DATABASE_URL"),
    ],
)
def test_a_bad_option_in_the_url_is_named(complaints, postgres, option, named):
    assert all(named in line for line in complaints(f"{postgres.url()}?{option}"))


def test_a_file_that_is_no_database_is_one_line(complaints, tmp_path):
    (tmp_path / "theta.db").write_text("x,y\n" * 1000)
    assert all("not a database" in line for line in complaints(None))


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_connections_made_while_read_only_are_not_kept(backend, postgres):
    alter = f"ALTER DATABASE {backend.database.url.database} SET default_transaction_read_only"
    administer(postgres.url(), f"{alter} = on")
    backend.database.close()
    with pytest.raises(DatabaseRefusesError), backend.database.writing() as session:
        revision.advance(session)
    with pytest.raises(DatabaseRefusesError):
        backend.database.check_writable()
    with backend.database.reading() as session:
        assert revision.current(session) == 0
    administer(postgres.url(), f"{alter} = off")
    with backend.database.writing() as session:
        revision.advance(session)
    backend.database.check_writable()
