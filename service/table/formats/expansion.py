"""How large a file is once unpacked, estimated before it is read."""

import gzip
import zlib
from contextlib import suppress
from pathlib import Path

from service.table.formats import FORMATS, GZIP_SIGNATURE
from service.table.formats.format import has_signature


def expanded_bytes(path: Path, enough: int) -> int:
    """Past `enough` the answer may fall short. What is wrong with a file is left to its reader."""
    if (size := path.stat().st_size) > enough:
        return size
    if has_signature(path, GZIP_SIGNATURE):
        with suppress(OSError, EOFError, zlib.error), gzip.open(path) as packed:
            return max(size, packed.seek(enough + 1))
    matching = (known for known in FORMATS if has_signature(path, *known.signatures))
    return max([size, *(known.unpacked_bytes(path) for known in matching)])
