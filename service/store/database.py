"""Connections and transactions, alike on SQLite and Postgres."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import URL, Engine, create_engine, event, exc, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from service.errors import SetupError, StorageFullError, ThetaError, UnavailableError
from service.store.records import Record
from service.store.reserve import Reserve

__all__ = ["Database", "DatabaseDownError", "Session", "upsert"]

SQLITE_FILE = "theta.db"
PATIENCE_SECONDS = 20
SETUP_LOCK = int.from_bytes(b"theta")
# Without these, a server that vanishes holds a caller for as long as TCP keeps trying.
POSTGRES_TIMEOUTS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}

# The log is cut back to its usual size after a backup or a large model has made it grow.
SQLITE_SETUP = """
    PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 8388608
"""


class Database:
    def __init__(self, url: str | None, data_dir: Path) -> None:
        default = URL.create("sqlite", database=str(data_dir / SQLITE_FILE))
        self.url = _parse(url) if url else default
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = _sqlite(self.url) if self.is_sqlite else _postgres(self.url)
        self._reader = self.engine
        if not self.is_sqlite:
            self._reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        self._reserve = Reserve(Path(f"{self.url.database}.reserve")) if self.is_sqlite else None
        self._writers = threading.Lock()

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """A session with no transaction: each statement sees all that is committed."""
        with _own_errors(), Session(self._reader) as session:
            yield session

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """Every statement sees the database as the first one did. Writers are not held up."""
        with _own_errors(), Session(self.engine) as session:
            begin = "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            session.connection().exec_driver_sql(begin)
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction, on disk when the block ends. Its records stay readable afterwards."""
        turn = self._turn_to_write() if self.is_sqlite else nullcontext()
        with turn, _own_errors(), Session(self.engine, expire_on_commit=False) as session:
            if self.is_sqlite:
                # A transaction that starts as a reader fails, without waiting, if another writes.
                session.connection().exec_driver_sql("BEGIN IMMEDIATE")
            yield session
            session.commit()

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """Writers that waited inside SQLite would hold all the connections, and stop readers."""
        if not self._writers.acquire(timeout=PATIENCE_SECONDS):
            raise DatabaseDownError(reason=f"no turn to write in {PATIENCE_SECONDS} s")
        try:
            yield
        finally:
            self._writers.release()

    @contextmanager
    def setting_up(self) -> Iterator[Session]:
        """A transaction that processes starting at the same moment enter one at a time."""
        with self.writing() as session:
            if not self.is_sqlite:
                session.execute(select(func.pg_advisory_xact_lock(SETUP_LOCK)))
            yield session

    def freeing(self, change: Callable[[Session], None]) -> None:
        """A transaction that leads to free space, and so may use the reserve."""
        try:
            with self.writing() as session:
                change(session)
        except StorageFullError:
            if self._reserve:
                self._reserve.spend()
            with self.writing() as session:
                change(session)

    def refill_reserve(self) -> None:
        if self._reserve:
            self._reserve.refill()

    def close(self) -> None:
        self.engine.dispose()


def upsert(session: Session, kind: type[Record]) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that can say what to do on a conflict."""
    is_sqlite = session.get_bind().dialect.name == "sqlite"
    return sqlite.insert(kind) if is_sqlite else postgresql.insert(kind)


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
        connection.executescript(SQLITE_SETUP)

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
