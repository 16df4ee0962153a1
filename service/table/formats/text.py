"""A file as text, whatever its encoding and line ends."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

import chardet

from service.errors import InvalidInputError
from service.notices import Notice
from service.table.formats.source import TableSource
from service.table.limits import MAX_ROW_CHARACTERS, too_long

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# A table has too little prose to choose among code pages: Orléans would be taken for Japanese.
_CODE_PAGE = "cp1252"
_ESCAPING_CODECS = ("utf-7", "unicode-escape", "raw-unicode-escape", "idna", "punycode")
_SAMPLE_BYTES = 2**20


class TextFile:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self._path, self.size = path, path.stat().st_size
        self._detected = encoding is None
        self.encoding = _detect(path) if encoding is None else _known(encoding)

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        try:
            with self._path.open(encoding=self.encoding) as stream:
                if stream.read(1) != "\ufeff":
                    stream.seek(0)
                yield stream
        except UnicodeError as error:
            detail = f"The file is not valid {self.encoding}{_whereabouts(error)}."
            remedy = "Save it as UTF-8, or name its encoding, such as ?encoding=cp1252."
            raise InvalidInputError("bad_encoding", f"{detail} {remedy}") from error

    def report(self, source: TableSource) -> None:
        source.reading["encoding"] = self.encoding
        if self._detected and self.encoding == _CODE_PAGE:
            detail = f"The file is not Unicode, and was read as {self.encoding}."
            remedy = "If letters look wrong in the preview, name another with ?encoding=."
            source.warn(Notice("assumed_encoding", f"{detail} {remedy}"))


def read_line(stream: TextIO) -> str:
    line = stream.readline(MAX_ROW_CHARACTERS + 1)
    if len(line) > MAX_ROW_CHARACTERS:
        raise too_long("A line (did curl -d, not --data-binary, join them?)", MAX_ROW_CHARACTERS)
    return line


def _known(encoding: str) -> str:
    with suppress(LookupError, ValueError):
        "text".encode(encoding)
        if codecs.lookup(encoding).name not in _ESCAPING_CODECS:
            return encoding
    detail = f"There is no encoding {encoding!r} for files. Try utf-8, utf-16 or cp1252."
    raise InvalidInputError("bad_option", detail)


def _detect(path: Path) -> str:
    with path.open("rb") as file:
        encoding = chardet.detect(
            file.read(_SAMPLE_BYTES),
            max_bytes=_SAMPLE_BYTES,
            include_encodings=(*_UNICODE, _CODE_PAGE),
            compat_names=False,
        )["encoding"]
    if encoding is None:
        detail = "The file is not CSV, JSON, Parquet or xlsx, plain or gzipped."
        remedy = "If it is text that holds control characters, add ?encoding=utf-8."
        raise InvalidInputError("unknown_format", f"{detail} {remedy}")
    return encoding.replace("ascii", "utf-8")


def _whereabouts(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return ""
    return f" near {error.object[max(error.start - 20, 0) : error.end + 20]!r}"
