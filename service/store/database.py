"""Connections and transactions, alike on SQLite and Postgres."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import URL, Engine, create_engine, event, exc, func, make_url, select
from sqlalchemy.orm import Session

from service.errors import SetupError, StorageFullError, ThetaError, UnavailableError

__all__ = ["Database", "DatabaseDownError", "Session"]

PATIENCE_SECONDS = 20
SETUP_LOCK = int.from_bytes(b"theta")
# Without these, a server that vanishes holds a caller for as long as TCP keeps trying.
POSTGRES_TIMEOUTS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}


class Database:
    def __init__(self, url: str | None, data_dir: Path) -> None:
        self.url = _parse(url) if url else URL.create("sqlite", database=str(data_dir / "theta.db"))
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = _sqlite(self.url) if self.is_sqlite else _postgres(self.url)
        self._reader = self.engine
        if not self.is_sqlite:
            self._reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """A session with no transaction: each statement sees all that is committed."""
        with _own_errors(), Session(self._reader) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction, on disk when the block ends. Its records stay readable afterwards."""
        with _own_errors(), Session(self.engine, expire_on_commit=False) as session:
            if self.is_sqlite:
                # A transaction that starts as a reader fails, without waiting, if another writes.
                session.connection().exec_driver_sql("BEGIN IMMEDIATE")
            yield session
            session.commit()

    @contextmanager
    def setting_up(self) -> Iterator[Session]:
        """A transaction that processes starting at the same moment enter one at a time."""
        with self.writing() as session:
            if not self.is_sqlite:
                session.execute(select(func.pg_advisory_xact_lock(SETUP_LOCK)))
            yield session

    def close(self) -> None:
        self.engine.dispose()


def _parse(text: str) -> URL:
    advice = "THETA_DATABASE_URL must be postgresql://user:password@host/name or sqlite:///path."
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        raise SetupError("bad_setting", advice) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        query = {**POSTGRES_TIMEOUTS, **url.query}
        return url.set(drivername="postgresql+psycopg", query=query)
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise SetupError("bad_setting", advice)


def _engine(url: URL, **options: Any) -> Engine:
    return create_engine(
        url,
        pool_size=8,
        max_overflow=4,
        pool_timeout=PATIENCE_SECONDS,
        pool_use_lifo=True,
        hide_parameters=True,
        json_serializer=lambda value: orjson.dumps(
            value, option=orjson.OPT_SERIALIZE_NUMPY
        ).decode(),
        json_deserializer=orjson.loads,
        **options,
    )


def _postgres(url: URL) -> Engine:
    engine = _engine(url, pool_pre_ping=True, client_encoding="utf8")

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # A process frozen inside a transaction must not keep its locks.
        connection.execute(f"SET idle_in_transaction_session_timeout = '{PATIENCE_SECONDS}s'")
        connection.commit()

    return engine


def _sqlite(url: URL) -> Engine:
    engine = _engine(url, connect_args={"timeout": PATIENCE_SECONDS, "isolation_level": None})

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")

    return engine


@contextmanager
def _own_errors() -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
        raise _translate(getattr(error, "orig", None) or error) from error
    except exc.DBAPIError as error:
        if error.connection_invalidated:
            raise _translate(error.orig or error) from error
        raise


def _translate(cause: BaseException) -> ThetaError:
    codes = getattr(cause, "sqlite_errorname", None), getattr(cause, "sqlstate", None)
    if "SQLITE_FULL" in codes or "53100" in codes:
        return StorageFullError()
    return DatabaseDownError(reason=str(cause).partition("\n")[0])


class DatabaseDownError(UnavailableError):
    """`reason` may name hosts and users, so it is for the operator and not for clients."""

    def __init__(self, reason: str) -> None:
        super().__init__("database_unavailable", "The database is not answering. Retry shortly.")
        self.reason = reason
