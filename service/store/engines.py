"""From THETA_DATABASE_URL to a pool of connections."""

from typing import Any

import orjson
from sqlalchemy import URL, Engine, create_engine, event, exc, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.pool import ConnectionPoolEntry

from service import lazy
from service.errors import SetupError

READ_ONLY = "25006"
URL_FORMS = "THETA_DATABASE_URL must be postgresql://user:password@host/name or sqlite:///path."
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


def parse_url(text: str) -> URL:
    try:
        url = make_url(text)
    except exc.ArgumentError, ValueError:
        raise SetupError("bad_setting", URL_FORMS) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        with lazy.importing:
            from psycopg.pq import Conninfo

        _check_options(url, "Postgres", {each.keyword.decode() for each in Conninfo.get_defaults()})
        query = {**POSTGRES_TIMEOUTS, **url.query}
        return url.set(drivername="postgresql+psycopg", query=query)
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        _check_options(url, "SQLite", set())
        return url
    raise SetupError("bad_setting", URL_FORMS)


def _check_options(url: URL, kind: str, known: set[str]) -> None:
    for name, value in url.query.items():
        if name not in known:
            detail = f"has the option {name!r}, which Theta cannot pass to {kind}. Remove it."
            raise SetupError("bad_setting", f"THETA_DATABASE_URL {detail}")
        if name != "host" and not isinstance(value, str):
            raise SetupError("bad_setting", f"THETA_DATABASE_URL repeats the option {name!r}.")


def postgres_engine(url: URL, timeout_seconds: float) -> Engine:
    """A read-only connection is never reused: the next may reach a server that takes writes."""
    engine = _engine(url, timeout_seconds, pool_pre_ping=True, client_encoding="utf8")

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # A process frozen inside a transaction must not keep its locks.
        connection.execute(f"SET idle_in_transaction_session_timeout = '{timeout_seconds}s'")
        connection.commit()

    @event.listens_for(engine, "handle_error")
    def empty_pool_if_read_only(context: ExceptionContext) -> None:
        if getattr(context.original_exception, "sqlstate", None) == READ_ONLY:
            context.is_disconnect = True

    @event.listens_for(engine, "checkin")
    def close_if_read_only(connection: Any, entry: ConnectionPoolEntry) -> None:
        # Postgres announces these as they change, so no query is needed.
        flags = "in_hot_standby", "default_transaction_read_only"
        if connection and "on" in map(connection.info.parameter_status, flags):
            entry.invalidate()

    return engine


def sqlite_engine(url: URL, timeout_seconds: float) -> Engine:
    arguments = {"timeout": timeout_seconds, "isolation_level": None}
    engine = _engine(url, timeout_seconds, connect_args=arguments)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.executescript(SQLITE_SETUP)

    return engine


def _engine(url: URL, timeout_seconds: float, **options: Any) -> Engine:
    try:
        return create_engine(
            url,
            pool_size=8,
            max_overflow=4,
            pool_timeout=timeout_seconds,
            pool_use_lifo=True,
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(
                value, option=orjson.OPT_SERIALIZE_NUMPY
            ).decode(),
            json_deserializer=orjson.loads,
            **options,
        )
    except exc.ArgumentError:
        raise SetupError("bad_setting", URL_FORMS) from None
