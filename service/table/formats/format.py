"""What a file format declares, and what it is given to open."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from service.table.cells.names import fold
from service.table.chunk import ColumnType
from service.table.formats.source import TableSource
from service.table.formats.text import TextFile
from service.table.options import ColumnSpec, ReadOptions

SNIFFED_CHARACTERS = 2**12


@dataclass
class TableFile:
    path: Path
    # A directory for temporary files, which lasts until the table has been read.
    scratch: Path
    options: ReadOptions
    max_bytes: int
    # The folded names of the columns that a model needs. Empty if all columns are to be read.
    expected: frozenset[str] = frozenset()
    # The model's columns, by folded name. They decide which rows can be predicted.
    needed: Mapping[str, ColumnSpec] = field(default_factory=dict)
    # For text that is not Unicode, unless the options name an encoding.
    code_page: str | None = None
    _text: TextFile | None = None

    def given_type(self, name: str) -> ColumnType | None:
        return self._given_types.get(fold(name))

    @cached_property
    def _given_types(self) -> Mapping[str, ColumnType]:
        return {fold(name): kind for name, kind in (self.options.types or {}).items()}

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
            return bool(re.match(self.pattern, stream.read(SNIFFED_CHARACTERS)))


def has_signature(path: Path, *signatures: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(64).startswith(signatures)
