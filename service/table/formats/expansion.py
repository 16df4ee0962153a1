"""How large a file is once unpacked, told quickly and before it is read."""

import gzip
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

GZIP, PARQUET, ZIP = b"\x1f\x8b", b"PAR1\x15", b"PK\x03\x04"
_CELL_BYTES = 8


def magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def expanded_bytes(path: Path, enough: int) -> int:
    """Past `enough` the answer may fall short. What is wrong with a file is left to its reader."""
    size, start = path.stat().st_size, magic(path)
    with suppress(OSError, EOFError, ValueError, zlib.error, zipfile.BadZipFile, pa.ArrowException):
        if start.startswith(GZIP) and size <= enough:
            with gzip.open(path) as packed:
                return max(size, packed.seek(enough + 1))
        if start.startswith(ZIP):
            with zipfile.ZipFile(path) as zipped:
                return max(size, sum(part.file_size for part in zipped.infolist()))
        if start.startswith(PARQUET) and size <= enough:
            shape = pq.read_metadata(path)
            return max(size, int(shape.num_rows * shape.num_columns * _CELL_BYTES))
    return size
