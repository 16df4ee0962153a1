"""Brings a database up to this release's tables."""

import fcntl
from contextlib import suppress
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text
from sqlalchemy.exc import DatabaseError

from service.errors import SetupError
from service.store.database import Database, Session

PACKAGE = Path(__file__).parents[1]
# The wheel carries the migrations inside the package; a checkout has them beside it.
MIGRATIONS = PACKAGE / "migrations"
if not MIGRATIONS.is_dir():
    MIGRATIONS = PACKAGE.parent / "migrations"


def migrate(database: Database) -> None:
    if database.is_sqlite:
        _use_write_ahead_log(database)
    upgrade(database)


def upgrade(database: Database) -> None:
    """The tables alone. A SQLite database that nobody shares stays a single file."""
    config = _config()
    with database.setting_up() as session:
        config.attributes["connection"] = session.connection()
        _refuse_unknown(_revision(session), config)
        command.upgrade(config, "head")


def check_current(database: Database) -> None:
    config = _config()
    with database.reading() as session:
        _refuse_unknown(revision := _revision(session), config)
    if revision != ScriptDirectory.from_config(config).get_current_head():
        raise SetupError(
            "older_database",
            "The database is empty or from an earlier release. Check THETA_DATA_DIR and "
            "THETA_DATABASE_URL, and use the release that last ran on it.",
        )


def is_sound(database: Database) -> bool:
    """Whether a SQLite file is whole, and one of Theta's."""
    with suppress(DatabaseError), database.reading() as session:
        return session.scalar(text("PRAGMA quick_check")) == "ok" and bool(_revision(session))
    return False


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def _revision(session: Session) -> str | None:
    return MigrationContext.configure(session.connection()).get_current_revision()


def _use_write_ahead_log(database: Database) -> None:
    # Processes that switch the mode at the same moment get "locked" at once, so they take turns.
    with database.reading() as session:
        connection = session.connection()
        with Path(f"{database.url.database}.lock").open("w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()


def _refuse_unknown(revision: str | None, config: Config) -> None:
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if revision is not None and revision not in known:
        raise SetupError(
            "newer_database",
            f"The database is at revision {revision}, from a newer release. Upgrade Theta.",
        )
