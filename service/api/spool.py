"""A long reply, gathered a batch of rows at a time and sent once it is whole."""

import io
import secrets
import tempfile
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import IO, Any

import orjson
from flask import Response

from service.api.routing import backend
from service.errors import TooLargeError
from service.notices import Notice

# Up to this size it needs no disk, and so is answered even when that is full.
MAX_HELD_BYTES = 32 * 2**20
MAX_REPLY_BYTES = 2**30
PIECE_BYTES = 2**18

# Bytes as they are, or a start and a length in the spool.
Part = bytes | tuple[int, int]


def scratch_file() -> IO[bytes]:
    with backend().files.scratch() as directory:
        return tempfile.TemporaryFile(dir=directory)


class Spool:
    """Lists that grow side by side, each under a key. As a context, it closes on an error."""

    def __init__(self) -> None:
        self._file: IO[bytes] = io.BytesIO()
        self._parts: dict[Hashable, list[Part]] = defaultdict(list)
        self._warnings: dict[Hashable, Notice] = {}
        # A list's place in a document is its number between two of these, which no user can know.
        self._mark = secrets.token_hex(16).encode()
        self._placed: list[Hashable] = []

    def __enter__(self) -> Spool:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind:
            self._file.close()

    def add_bytes(self, key: Hashable, data: bytes) -> None:
        start = self._file.tell()
        if start + len(data) > MAX_REPLY_BYTES:
            detail = f"The reply would be over {MAX_REPLY_BYTES:,} bytes. Send fewer rows."
            raise TooLargeError("too_large", detail)
        if start + len(data) > MAX_HELD_BYTES and isinstance(held := self._file, io.BytesIO):
            self._file = scratch_file()
            self._file.write(held.getbuffer())
        self._parts[key].append((start, self._file.write(data)))

    def add_items(self, key: Hashable, items: object) -> None:
        if text := orjson.dumps(items, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]:
            self.add_bytes(key, b"," + text if self._parts[key] else text)

    def add_warnings(self, warnings: Iterable[Notice]) -> None:
        """Those with the same code and columns become one."""
        for warning in warnings:
            key = ("warnings", warning.code, *warning.columns)
            if key not in self._warnings:
                self._warnings[key] = replace(warning, rows=self.placeholder(key))
            self.add_items(key, warning.rows)

    @property
    def warnings(self) -> list[Notice]:
        return list(self._warnings.values())

    def placeholder(self, key: Hashable) -> Any:
        """Stands for the list in a document, until `fill` is given that document's JSON."""
        self._placed.append(key)
        return orjson.Fragment(b"[%b%d%b]" % (self._mark, len(self._placed) - 1, self._mark))

    def fill(self, text: bytes) -> list[Part]:
        parts: list[Part] = []
        for position, piece in enumerate(text.split(self._mark)):
            parts += self.parts(self._placed[int(piece)]) if position % 2 else [piece]
        return parts

    def parts(self, key: Hashable) -> list[Part]:
        return self._parts[key]

    def respond(
        self, parts: Sequence[Part], content_type: str, headers: Mapping[str, str] | None = None
    ) -> Response:
        headers = {"Content-Length": str(length(parts)), **(headers or {})}
        response = Response(self._read(parts), headers=headers, content_type=content_type)
        response.call_on_close(self._file.close)
        return response

    def _read(self, parts: Sequence[Part]) -> Iterator[bytes]:
        piece = bytearray()
        for part in parts:
            if isinstance(part, bytes):
                piece += part
            else:
                self._file.seek(part[0])
                piece += self._file.read(part[1])
            if len(piece) >= PIECE_BYTES:
                yield bytes(piece)
                piece.clear()
        yield bytes(piece)


def length(parts: Iterable[Part]) -> int:
    return sum(len(part) if isinstance(part, bytes) else part[1] for part in parts)


def in_pieces(response: Response) -> Response:
    """The server copies what it is given to send, so a long body is given bit by bit."""
    body = response.get_data()
    response.response = (body[at : at + PIECE_BYTES] for at in range(0, len(body), PIECE_BYTES))
    return response
