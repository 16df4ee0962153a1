"""JSON as other servers' clients send it."""

import json
import re
from typing import Any

from service.api import bodies, parsing
from service.errors import TooLargeError

MAX_BYTES = 32 * 2**20
# Reads escapes from left to right, up to one that is half a character.
_HALF_CHARACTER = re.compile(
    rb"(?:[^\\]++|\\ud[89ab]..\\ud[c-f]..|\\(?!(?-i:u)d[89a-f]).)*+\\u", re.IGNORECASE
)


def loads(body: bytes) -> Any:
    """Python's own parser, since these clients write a missing cell as Python does: NaN."""
    if len(body) > MAX_BYTES:
        detail = f"The request holds over {MAX_BYTES:,} bytes. Send fewer rows at a time."
        raise TooLargeError("too_large", detail)
    parsing.check_affordable(body)
    with bodies.expecting_json():
        if b"\\u" in body and _HALF_CHARACTER.match(body):
            raise ValueError("an escape is half a character")  # No reply could repeat it.
        return json.loads(body.decode("utf-8-sig"))
