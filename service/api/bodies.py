"""Request bodies: JSON whatever its Content-Type, and files streamed to disk."""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson
from flask import request
from werkzeug.datastructures import MultiDict

from service import abandonment
from service.actions.backend import Backend
from service.api.multipart import FormReader
from service.errors import BadRequestError, TooLargeError

MAX_JSON_BYTES = 4 * 2**20
PIECE_BYTES = 2**20
GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
COMPRESSIONS = ("gzip", "x-gzip", "deflate")


@dataclass
class Upload:
    path: Path
    filename: str | None = None
    fields: MultiDict[str, str] = field(default_factory=MultiDict)

    def head(self, size: int) -> bytes:
        """The first bytes, unpacked if the file is gzip. A damaged one is left to the reader."""
        with suppress(gzip.BadGzipFile, EOFError, zlib.error), gzip.open(self.path) as packed:
            return packed.read(size)
        with self.path.open("rb") as file:
            return file.read(size)


def is_form() -> bool:
    return request.mimetype == "multipart/form-data"


def json_body() -> Any:
    with expecting_json():
        return orjson.loads(whole(MAX_JSON_BYTES))


@contextmanager
def expecting_json() -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise BadRequestError("invalid_json", f"The body must be JSON, but: {error}.") from None


def is_compressed() -> bool:
    return (request.content_encoding or "").lower() in COMPRESSIONS


@contextmanager
def upload(backend: Backend, already_read: bytes = b"") -> Iterator[Upload]:
    """The body, or a form's `file`, in a scratch directory that lasts as long as the block."""
    body = [already_read] if already_read else pieces(backend.settings.max_upload_bytes)
    with backend.files.scratch() as directory:
        received = Upload(directory / "upload")
        with received.path.open("wb") as file:
            if is_form():
                form = FormReader(request.mimetype_params.get("boundary", ""), file)
                form.read(body)
                received.filename, received.fields = form.filename, form.fields
            else:
                file.writelines(body)
        yield received


def pieces(max_bytes: int) -> Iterator[bytes]:
    """The whole body without its Content-Encoding, or an error, as when it is cut short."""
    _check_size(request.content_length or 0, max_bytes)
    sent = _limited(iter(lambda: request.stream.read(PIECE_BYTES), b""), max_bytes)
    return _limited(_inflated(sent), max_bytes) if is_compressed() else sent


def whole(max_bytes: int) -> bytes:
    """Grown in place, where a join would hold the body twice."""
    body = io.BytesIO()
    body.writelines(pieces(max_bytes))
    return body.getvalue()


def _limited(body: Iterable[bytes], max_bytes: int) -> Iterator[bytes]:
    size = 0
    for piece in body:
        _check_size(size := size + len(piece), max_bytes)
        yield piece


def _inflated(body: Iterable[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(GZIP_OR_ZLIB)
    with suppress(zlib.error):
        for piece in body:
            while piece:
                abandonment.check()
                if inflater.eof:  # gzip may have several members.
                    inflater = zlib.decompressobj(GZIP_OR_ZLIB)
                yield inflater.decompress(piece, PIECE_BYTES)
                piece = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        yield inflater.flush()
        if inflater.eof:
            return
    detail = "A body with a Content-Encoding must be a whole gzip or deflate stream."
    raise BadRequestError("bad_encoding", detail)


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise TooLargeError("too_large", f"The body is over this route's {max_bytes:,} bytes.")
