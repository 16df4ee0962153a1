"""Request bodies: JSON whatever its Content-Type, and files streamed to disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson
from flask import request
from werkzeug.datastructures import MultiDict

from service.actions.backend import Backend
from service.api.multipart import FormReader
from service.errors import BadRequestError, TooLargeError

MOST_JSON_BYTES = 4 * 2**20
PIECE_BYTES = 2**20


@dataclass
class Upload:
    path: Path
    filename: str | None = None
    fields: MultiDict[str, str] = field(default_factory=MultiDict)


def is_form() -> bool:
    return request.mimetype == "multipart/form-data"


def json_body(most_bytes: int = MOST_JSON_BYTES) -> Any:
    try:
        return orjson.loads(b"".join(pieces(most_bytes)))
    except orjson.JSONDecodeError as error:
        raise BadRequestError("invalid_json", f"The body must be JSON, but: {error}.") from None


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


def pieces(most_bytes: int) -> Iterator[bytes]:
    """The whole body, or an error: the server raises one if it is cut short."""
    _check_size(request.content_length or 0, most_bytes)
    size = 0
    while piece := request.stream.read(PIECE_BYTES):
        _check_size(size := size + len(piece), most_bytes)
        yield piece


def _check_size(size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise TooLargeError("too_large", f"The body is over this route's {most_bytes:,} bytes.")
