"""Tables on their way out and replies on their way in. Neither is ever whole in memory."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from theta import frames
from theta.text import printable

Destination = str | os.PathLike[str] | IO[bytes]
CSV, PARQUET, JSON = "text/csv", "application/vnd.apache.parquet", "application/json"


@contextmanager
def readable(data: Any) -> Iterator[tuple[str, IO[bytes]]]:
    """A name, and a file that can be read again for a retry."""
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser()
        with path.open("rb") as file:
            if path.is_file():
                yield printable(path.name), file
            else:
                with readable(file) as copied:
                    yield copied
        return
    with TemporaryFile() as copy:
        if frames.kind_of(data):
            frames.write(data, copy)
        elif hasattr(data, "read") and isinstance(data.read(0), bytes):
            shutil.copyfileobj(data, copy)
        else:
            kinds = "a path, a file opened as binary, or a pandas or Polars frame"
            raise TypeError(f"A table is {kinds}, not a {type(data).__name__}.")
        yield "frame" if frames.kind_of(data) else "stream", copy


@contextmanager
def writable(to: Destination) -> Iterator[IO[bytes]]:
    """A file that reaches its destination only once it is whole, so a failure spoils nothing."""
    if not isinstance(to, str | os.PathLike):
        with TemporaryFile() as whole:
            yield whole
            shutil.copyfileobj(whole, to)
    elif (path := Path(to).expanduser()).exists() and not path.is_file():
        with path.open("wb") as device, writable(device) as whole:
            yield whole
    else:
        with _replacing(path.resolve()) as whole:
            yield whole


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def suffix(to: Destination) -> str:
    return Path(to).suffix.lower()[1:] if isinstance(to, str | os.PathLike) else ""
