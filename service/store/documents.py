"""A model's document in and out of the database. It may be 100 MB, so copies of it count."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import orjson
from sqlalchemy import LargeBinary, Text, cast, exc, func, update

from service.store import resources
from service.store.database import Session
from service.store.records import Document, ModelRecord

PIECE_BYTES = 16 * 2**20
LARGE_TABLE_BYTES = 2**21
NOT_ASCII = re.compile(rb"[\x80-\xff]+")


def read(session: Session, record: ModelRecord) -> bytes | bytearray:
    """The JSON, as UTF-8. The session must be the snapshot that the record came from."""
    if _is_sqlite(session):
        with _blob(session, record, readonly=True) as blob:
            return blob.read()
    whole, text = func.convert_to(cast(ModelRecord.document, Text), "UTF8"), bytearray()
    while True:
        column = func.substr(whole, len(text) + 1, PIECE_BYTES, type_=LargeBinary)
        text += (piece := resources.read(session, ModelRecord, record.id, column))
        if len(piece) < PIECE_BYTES:
            return text
        _retire_connection(session)


def storable(document: Document) -> Document:
    """In ASCII: one emoji would make the text that the database is given four times as large."""
    return {
        name: value if isinstance(value, np.ndarray) else orjson.Fragment(_ascii(value))
        for name, value in document.items()
    }


def _ascii(value: object) -> bytes:
    text = orjson.dumps(value)
    if text.isascii():
        return text
    return NOT_ASCII.sub(lambda run: json.dumps(run[0].decode())[1:-1].encode(), text)


def add(session: Session, record: ModelRecord) -> None:
    document = record.document
    tables = (value for value in document.values() if isinstance(value, np.ndarray))
    if all(table.nbytes < LARGE_TABLE_BYTES for table in tables):
        resources.add(session, record)
    elif _is_sqlite(session):
        record.document = {}
        try:
            session.expunge(resources.add(session, record))
        finally:
            record.document = document  # A caller may try again.
        blank = cast(func.zeroblob(sum(map(len, _pieces(document)))), Text)
        session.connection().execute(
            update(ModelRecord).filter_by(id=record.id).values(document=blank)
        )
        with _blob(session, record, readonly=False) as blob:
            for piece in _pieces(document):
                blob.write(piece)
    else:
        resources.add(session, record)
        _retire_connection(session)


def _pieces(document: Document) -> Iterator[bytes]:
    for position, field in enumerate(document.items()):
        yield b"," if position else b"{"
        yield orjson.dumps(dict([field]), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    yield b"}"


@contextmanager
def _blob(session: Session, record: ModelRecord, readonly: bool) -> Iterator[sqlite3.Blob]:
    connection = session.connection().connection.driver_connection
    assert connection is not None
    try:
        with connection.blobopen("models", "document", record.serial, readonly=readonly) as blob:
            yield blob
    except sqlite3.OperationalError as error:
        raise exc.OperationalError(None, None, error) from error


def _retire_connection(session: Session) -> None:
    """libpq never shrinks its buffers, so the connection is closed and not put back in the pool."""
    if not (connection := session.connection()).connection.is_detached:
        connection.detach()


def _is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"
