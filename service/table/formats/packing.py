"""A table inside a gzip file or a zip archive."""

import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, cast

from service import abandonment
from service.errors import InvalidInputError
from service.notices import quoted
from service.table.formats.format import has_signature
from service.table.limits import check_size

# zipfile raises RuntimeError for a password or an unknown method, and ValueError for a bad offset.
FAULTS = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)
_WORKBOOK_PARTS = frozenset({"[Content_Types].xml", "mimetype"})
_PAPERS = ("readme", "license", "licence")


def packing_of(path: Path) -> str | None:
    """A workbook is a zip archive too, but not of a table."""
    if has_signature(path, b"\x1f\x8b"):
        return "gzip"
    if has_signature(path, b"PK\x03\x04"):
        with suppress(*FAULTS), zipfile.ZipFile(path) as archive:
            return "zip" if _WORKBOOK_PARTS.isdisjoint(archive.namelist()) else None
    return None


@contextmanager
def opened(path: Path, packing: str) -> Iterator[IO[bytes]]:
    if packing == "gzip":
        with gzip.open(path) as stream:
            yield cast("IO[bytes]", stream)
    else:
        with zipfile.ZipFile(path) as archive, archive.open(_table_in(archive)) as member:
            yield member


def unpack(path: Path, packing: str, destination: Path, max_bytes: int) -> Path:
    with destination.open("wb") as unpacked:
        for block in _blocks(path, packing):
            check_size(unpacked.tell() + len(block), max_bytes)
            abandonment.check()
            unpacked.write(block)
    return destination


def _blocks(path: Path, packing: str) -> Iterator[bytes]:
    try:
        with opened(path, packing) as packed:
            while block := packed.read(2**20):
                yield block
    except FAULTS as error:
        detail = f"The {packing} file is damaged, locked or cut short: {error}."
        raise InvalidInputError("bad_file", f"{detail} Send it with --data-binary.") from error


def _table_in(archive: zipfile.ZipFile) -> str:
    """Its only file, besides a readme, a licence and the hidden files that macOS adds."""
    names = [
        name
        for name in archive.namelist()
        if not (name.endswith("/") or PurePosixPath(name).name.lower().startswith((".", *_PAPERS)))
    ] or [name for name in archive.namelist() if not name.endswith("/")]
    if len(names) != 1:
        detail = f"The zip file must hold one table, but has {len(names)} files: {quoted(names)}."
        raise InvalidInputError("bad_file", f"{detail} Send the one that you mean.")
    return names[0]
