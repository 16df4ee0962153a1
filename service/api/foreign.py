"""Request bodies as other servers' clients send them."""

import json
import zlib
from typing import Any

from flask import request

from service.api import bodies
from service.errors import BadRequestError, TooLargeError

MOST_BYTES = 32 * 2**20
GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def whole_body() -> bytes:
    body = b"".join(bodies.pieces(MOST_BYTES))
    if request.content_encoding in (None, "identity"):
        return body
    inflater = zlib.decompressobj(GZIP_OR_ZLIB)
    try:
        body = inflater.decompress(body, MOST_BYTES + 1)
    except zlib.error:
        raise _not_compressed() from None
    _check_size(body)
    if not inflater.eof or inflater.unused_data:
        raise _not_compressed()
    return body


def loads(body: bytes) -> Any:
    """Python's own parser, since these clients write a missing cell as Python does: NaN."""
    _check_size(body)
    try:
        document = json.loads(body.decode("utf-8-sig"))
        if b"\\u" in body:
            # An escape may be half a character, which no reply could repeat.
            json.dumps(document, ensure_ascii=False).encode()
        return document
    except (ValueError, RecursionError) as error:
        raise BadRequestError("invalid_json", f"The body must be JSON, but: {error}.") from None


def _check_size(body: bytes) -> None:
    if len(body) > MOST_BYTES:
        detail = f"The request holds over {MOST_BYTES:,} bytes. Send fewer rows at a time."
        raise TooLargeError("too_large", detail)


def _not_compressed() -> BadRequestError:
    detail = "A body with a Content-Encoding must be one whole gzip or deflate stream."
    return BadRequestError("bad_encoding", detail)
