"""Connections and transactions, alike on SQLite and Postgres."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from sqlalchemy import URL, exc, func, select, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from service.errors import StorageFullError, ThetaError, UnavailableError
from service.store import reserve
from service.store.engines import READ_ONLY, parse_url, postgres_engine, sqlite_engine
from service.store.probe import Probe
from service.store.records import Record

__all__ = ["Database", "DatabaseDownError", "DatabaseRefusesError", "Session", "upsert"]

SQLITE_FILE = "theta.db"
TIMEOUT_SECONDS = 20
PROBE_SECONDS = 3
SETUP_LOCK = int.from_bytes(b"theta")
GRANT = "Grant Theta's role USAGE and CREATE on its schema, and the use of Theta's tables."
# By SQLSTATE, or by SQLite's name for the error.
REMEDIES = {
    READ_ONLY: "The server is a standby, or was made read-only, as when its disk is full.",
    "42501": GRANT,
    "3F000": GRANT,
    "SQLITE_NOTADB": "Check THETA_DATA_DIR and THETA_DATABASE_URL.",
}


class Database:
    def __init__(self, url: str | None, data_dir: Path) -> None:
        default = URL.create("sqlite", database=str(data_dir / SQLITE_FILE))
        self.url = parse_url(url) if url else default
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        make_engine = sqlite_engine if self.is_sqlite else postgres_engine
        self.engine = make_engine(self.url, TIMEOUT_SECONDS)
        self._reader = self.engine
        if not self.is_sqlite:
            self._reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        self._reserve = Path(f"{self.url.database}.reserve") if self.is_sqlite else None
        self._writers = threading.Lock()
        self._probe = Probe(self._check_server)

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
        if not self._writers.acquire(timeout=TIMEOUT_SECONDS):
            raise DatabaseDownError(reason=f"no turn to write in {TIMEOUT_SECONDS} s")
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

    def freeing(self, change: Callable[..., None], *arguments: object) -> None:
        """Runs `change(session, *arguments)`, which leads to free space and may use the reserve."""
        try:
            with self.writing() as session:
                change(session, *arguments)
        except StorageFullError:
            if self._reserve:
                self._reserve.unlink(missing_ok=True)
            with self.writing() as session:
                change(session, *arguments)

    def check_writable(self) -> None:
        """Writes nothing, and raises within PROBE_SECONDS even if the server hangs."""
        if self.is_sqlite:
            if not os.access(str(self.url.database), os.W_OK):
                raise DatabaseRefusesError(f"{self.url.database} is missing or read-only.")
            return
        try:
            self._probe.run(PROBE_SECONDS)
        except TimeoutError:
            raise DatabaseDownError(reason=f"no answer in {PROBE_SECONDS} s") from None

    def _check_server(self) -> None:
        with self.reading() as session:
            if session.scalar(text("SHOW transaction_read_only")) == "on":
                session.invalidate()
                raise DatabaseRefusesError(f"it takes no writes. {REMEDIES[READ_ONLY]}")

    def refill_reserve(self) -> None:
        if self._reserve:
            reserve.refill(self._reserve)

    def close(self) -> None:
        self.engine.dispose()


def upsert(session: Session, kind: type[Record]) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that can say what to do on a conflict."""
    is_sqlite = session.get_bind().dialect.name == "sqlite"
    return sqlite.insert(kind) if is_sqlite else postgresql.insert(kind)


@contextmanager
def _own_errors() -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
        raise _translate(getattr(error, "orig", None) or error) from error
    except exc.DBAPIError as error:
        cause = error.orig or error
        # With no statement and no code, it is the driver that refused to connect.
        unconnected = error.statement is None and _code(cause) is None
        if error.connection_invalidated or unconnected or _code(cause) in REMEDIES:
            raise _translate(cause) from error
        raise


def _code(cause: BaseException) -> str | None:
    return getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)


def _translate(cause: BaseException) -> ThetaError:
    code, reason = _code(cause), str(cause).partition("\n")[0]
    if code in ("SQLITE_FULL", "53100"):
        return StorageFullError()
    if code in REMEDIES:
        return DatabaseRefusesError(f"{reason}. {REMEDIES[code]}")
    return DatabaseDownError(reason)


class DatabaseDownError(UnavailableError):
    """`reason` may name hosts and users, so it is for the operator and not for clients."""

    for_clients = "The database is not answering. Retry shortly."
    for_operators = "Cannot reach the database"

    def __init__(self, reason: str) -> None:
        super().__init__("database_unavailable", self.for_clients)
        self.reason = reason


class DatabaseRefusesError(DatabaseDownError):
    """It answers, but only its operator can make it take Theta's work: an outage all the same."""

    for_clients = "The database is read-only, or refuses Theta's requests. Retry shortly."
    for_operators = "Cannot use the database"
