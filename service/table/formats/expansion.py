"""How large a file is once unpacked, estimated before it is read."""

from contextlib import suppress
from pathlib import Path

from service.errors import InvalidInputError
from service.table.formats import FORMATS
from service.table.formats.format import has_signature
from service.table.formats.packing import FAULTS, opened, packing_of


def expanded_bytes(path: Path, enough: int) -> int:
    """Past `enough` the answer may fall short. What is wrong with a file is left to its reader."""
    if (size := path.stat().st_size) > enough:
        return size
    if packing := packing_of(path):
        with suppress(InvalidInputError, *FAULTS), opened(path, packing) as packed:
            # A workbook or a Parquet file inside may expand further than can be seen from here.
            if packed.read(8).startswith(tuple(s for known in FORMATS for s in known.signatures)):
                return enough + 1
            return max(size, packed.seek(enough + 1))
    matching = (known for known in FORMATS if has_signature(path, *known.signatures))
    return max([size, *(known.unpacked_bytes(path) for known in matching)])
