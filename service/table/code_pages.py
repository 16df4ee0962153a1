"""When the encoding that a model remembers applies: Unicode shows itself, a code page cannot."""

import codecs
from contextlib import suppress
from pathlib import Path

from service import abandonment

PIECE_BYTES = 2**20


def is_code_page(encoding: str) -> bool:
    with suppress(LookupError, ValueError):
        "text".encode(encoding)
        return not codecs.lookup(encoding).name.startswith(("utf", "ascii"))
    return False


def needs_code_page(path: Path) -> bool:
    """Whether it is text that is not Unicode."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    with path.open("rb") as file:
        piece = file.read(PIECE_BYTES)
        # Binary formats, UTF-16 and UTF-32 all have zero bytes.
        if b"\0" in piece or piece.startswith((codecs.BOM_UTF8, codecs.BOM_LE, codecs.BOM_BE)):
            return False
        try:
            while piece:
                abandonment.check()
                decoder.decode(piece)
                piece = file.read(PIECE_BYTES)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return True
    return False
