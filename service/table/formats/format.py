"""What a file format declares, and what it is given to open."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from service.table.cells.names import fold
from service.table.chunk import ColumnType
from service.table.formats.source import TableSource
from service.table.formats.text import TextFile
from service.table.options import ReadOptions


@dataclass
class TableFile:
    path: Path
    # A directory for temporary files, which lasts until the table has been read.
    scratch: Path
    options: ReadOptions
    max_bytes: int
    # The folded names of the columns that a model needs. Empty if all columns are to be read.
    expected: frozenset[str] = frozenset()
    _text: TextFile | None = None

    def given_type(self, name: str) -> ColumnType | None:
        types = self.options.types or {}
        return next((kind for key, kind in types.items() if fold(key) == fold(name)), None)

    @property
    def text(self) -> TextFile:
        self._text = self._text or TextFile(self.path, self.options.encoding)
        return self._text


@dataclass(frozen=True)
class Format:
    name: str
    open: Callable[[TableFile], TableSource]
    # The options that it takes, besides those about cells, which every format takes.
    options: tuple[str, ...] = ()
    # How a file starts: one of these bytes if it is binary, or else this pattern of text.
    signatures: tuple[bytes, ...] = ()
    pattern: str = ""
    # A quick estimate for a format that compresses. It gives 0 for a damaged file.
    unpacked_bytes: Callable[[Path], int] = lambda _: 0

    def matches(self, file: TableFile) -> bool:
        if self.signatures:
            return has_signature(file.path, *self.signatures)
        if not file.text.encoding:
            return False
        with file.text.open() as stream:
            return bool(re.match(self.pattern, stream.read(2**12)))


def has_signature(path: Path, *signatures: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(64).startswith(signatures)
