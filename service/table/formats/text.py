"""A file as text, whatever its encoding and line ends."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

import chardet

from service.errors import InvalidInputError
from service.notices import Notice
from service.remedies import Remedy
from service.table.formats.source import TableSource

# A table has too little prose to choose among code pages: Orléans would be taken for Japanese.
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_DETECTABLE = (*_UNICODE, "cp1252")
# Python's codecs for escapes and host names. Some can give a lone surrogate, which is no text.
_NOT_FOR_FILES = ("utf-7", "unicode-escape", "raw-unicode-escape", "idna", "punycode")
_SAMPLE_BYTES = 2**20
_COMMON = ("utf-8", "cp1252", "cp1250", "cp1251", "shift-jis", "gb18030", "utf-16")


class TextFile:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self._path, self._is_detected = path, encoding is None
        # None if the file is not text.
        self.encoding = _detect(path) if encoding is None else _check_option(encoding)

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        try:
            with self._path.open(encoding=self.encoding) as stream:
                # Under a name such as utf-8, Python keeps the byte-order mark.
                if stream.read(1) != "\ufeff":
                    stream.seek(0)
                yield stream
        except UnicodeError as error:
            detail = f"The file is not valid {self.encoding}"
            if isinstance(error, UnicodeDecodeError):
                detail += f" near {error.object[max(error.start - 20, 0) : error.end + 20]!r}"
            fix = self._another("Name the encoding that it was saved in with ?encoding=")
            raise InvalidInputError("bad_encoding", f"{detail}. {fix}.", [fix]) from error

    def report(self, source: TableSource) -> None:
        source.reading["encoding"] = self.encoding
        if self._is_detected and self.encoding == "cp1252":
            detail = "The file is not Unicode, and was read as cp1252."
            fix = self._another("name another with ?encoding=")
            detail += f" If letters look wrong in the preview, {fix}."
            source.warn(Notice("assumed_encoding", detail, remedies=[fix]))

    def _another(self, phrase: str) -> Remedy:
        return Remedy(phrase, "encoding", [name for name in _COMMON if name != self.encoding])


def _check_option(encoding: str) -> str:
    with suppress(LookupError, ValueError):
        "text".encode(encoding)
        if codecs.lookup(encoding).name not in _NOT_FOR_FILES:
            return encoding
    fix = Remedy("Try utf-8, utf-16 or cp1252", "encoding", ["utf-8", "utf-16", "cp1252"])
    raise InvalidInputError(
        "bad_option", f"There is no encoding {encoding!r} for files. {fix}.", [fix]
    )


def _detect(path: Path) -> str | None:
    with path.open("rb") as file:
        return _encoding_of(file.read(_SAMPLE_BYTES))


def _encoding_of(sample: bytes) -> str | None:
    encoding = chardet.detect(
        sample, max_bytes=_SAMPLE_BYTES, include_encodings=_DETECTABLE, compat_names=False
    )["encoding"]
    return "utf-8" if encoding == "ascii" else encoding


# chardet loads its models at first use. Here that is before the fork, and no upload waits for it.
_encoding_of(b"x,y")
