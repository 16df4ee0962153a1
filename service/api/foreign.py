"""JSON as other servers' clients send it."""

import json
from typing import Any

from service.api import bodies, parsing
from service.errors import TooLargeError
from service.table.python_json import PythonJsonDecoder

MAX_BYTES = 32 * 2**20


def loads(body: bytes) -> Any:
    """Python's own parser, since these clients write a missing cell as Python does: NaN."""
    if len(body) > MAX_BYTES:
        detail = f"The request holds over {MAX_BYTES:,} bytes. Send fewer rows at a time."
        raise TooLargeError("too_large", detail)
    parsing.check_affordable(body)
    with bodies.expecting_json():
        return json.loads(body.decode("utf-8-sig"), cls=PythonJsonDecoder)
