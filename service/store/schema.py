"""Brings a database up to this release's tables."""

import fcntl
from contextlib import suppress
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text
from sqlalchemy.exc import DatabaseError

from service.errors import SetupError
from service.store.database import Database, DatabaseRefusesError, Session
from service.store.records import Record

PACKAGE = Path(__file__).parents[1]
# The wheel carries the migrations inside the package; a checkout has them beside it.
MIGRATIONS = PACKAGE / "migrations"
if not MIGRATIONS.is_dir():
    MIGRATIONS = PACKAGE.parent / "migrations"

VERSION_TABLE = "alembic_version"
# Every release has these. They tell Theta's revision numbers from another application's.
LASTING_TABLES = {"datasets", "jobs", "models", "receipts"}


def migrate(database: Database) -> None:
    if database.is_sqlite:
        _use_write_ahead_log(database)
    upgrade(database)


def upgrade(database: Database) -> None:
    """The tables alone. A SQLite database that nobody shares stays a single file."""
    config = _config()
    with database.setting_up() as session:
        config.attributes["connection"] = session.connection()
        _known_revision(session, config)
        command.upgrade(config, "head")


def check_current(database: Database) -> None:
    config = _config()
    with database.snapshot() as session:
        revision = _known_revision(session, config)
    if revision != ScriptDirectory.from_config(config).get_current_head():
        raise SetupError(
            "older_database",
            "The database is empty or from an earlier release. Check THETA_DATA_DIR and "
            "THETA_DATABASE_URL, and use the release that last ran on it.",
        )


def is_sound(database: Database) -> bool:
    """Whether a SQLite file is whole, and one of Theta's."""
    with suppress(DatabaseError, DatabaseRefusesError, SetupError), database.reading() as session:
        return session.scalar(text("PRAGMA quick_check")) == "ok" and bool(_revision(session))
    return False


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def _revision(session: Session) -> str | None:
    """None if Theta's tables are yet to be made. Other tables are welcome, under other names."""
    catalogue = inspect(session.connection())
    tables = {*catalogue.get_table_names(), *catalogue.get_view_names()}
    if not (taken := tables & {VERSION_TABLE, *Record.metadata.tables}):
        return None
    if taken >= LASTING_TABLES:
        revisions = MigrationContext.configure(session.connection()).get_current_heads()
        if len(revisions) == 1:
            return revisions[0]
    raise SetupError(
        "foreign_database",
        f"The database has another application's tables: {', '.join(sorted(taken))}. "
        "Point THETA_DATABASE_URL at a database of Theta's own.",
    )


def _known_revision(session: Session, config: Config) -> str | None:
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if (revision := _revision(session)) is not None and revision not in known:
        raise SetupError(
            "newer_database",
            f"The database is at revision {revision}, from a newer release. Upgrade Theta.",
        )
    return revision


def _use_write_ahead_log(database: Database) -> None:
    # Processes that switch the mode at the same moment get "locked" at once, so they take turns.
    with database.reading() as session:
        connection = session.connection()
        with Path(f"{database.url.database}.lock").open("w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            with database.snapshot() as before:
                _revision(before)  # Another application's file is left as it is.
            connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
