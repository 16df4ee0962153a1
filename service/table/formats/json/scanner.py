"""Walks a JSON text that is too large to parse at once.

Each batch of rows goes to the quickest parser that takes it: Arrow for objects like those before,
msgspec for other strict JSON, and Python's decoder, a row at a time, for NaN and to name a fault.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TextIO

import msgspec
import polars as pl
import pyarrow as pa

from service.errors import InvalidInputError
from service.table.cells.names import refuse_repeats
from service.table.formats.json.objects import read_objects
from service.table.limits import MAX_ROW_CHARACTERS, too_long
from service.table.python_json import PythonJsonDecoder

_BUFFER_CHARACTERS = 2**22
_MARK = re.compile(r"\S")

Rows = list[Any] | pl.DataFrame


def _object(members: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(unique := dict(members)) < len(members):
        refuse_repeats((key for key, _ in members), "in an object")
    return unique


_DECODER = PythonJsonDecoder(object_pairs_hook=_object)
_STRICT_DECODER = msgspec.json.Decoder()


class Scanner:
    def __init__(self, stream: TextIO) -> None:
        # Set by a caller that knows what the next objects are like, to get them as a frame.
        self.schema: pa.Schema | None = None
        self._stream = stream
        self._text = ""
        self._at = 0
        self._lines_before = 0

    def next_mark(self) -> str:
        """The next character that is not a space, without passing it; empty at the end."""
        while not (found := _MARK.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._refill():
                return ""
        self._at = found.start()
        return found[0]

    def expect(self, *marks: str) -> str:
        if (mark := self.next_mark()) not in marks:
            wanted = " or ".join(repr(mark) if mark else "the end" for mark in marks)
            raise self._invalid(f"Expecting {wanted}", self._at)
        self._at += len(mark)
        return mark

    def value(self) -> Any:
        self.next_mark()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not self._may_be_cut(error) or not self._refill():
                    raise self._invalid(error.msg, error.pos) from error
            except (RecursionError, ValueError) as error:
                raise self._invalid("Too deep, too long or not Unicode", self._at) from error
            else:
                # A number at the end of the buffer may go on.
                if end < len(self._text) or not self._refill():
                    self._at = end
                    return value

    def members(self) -> Iterator[str]:
        """The keys of an object. The caller takes each one's value before asking for the next."""
        for _ in self._items("{", "}"):
            key = self.value()
            self.expect(":")
            yield str(key)

    def elements(self) -> Iterator[Rows]:
        """The values of a list, in batches."""
        return (self._batch(",") for _ in self._items("[", "]"))

    def values(self) -> Iterator[Rows]:
        """Values that follow one another, as in JSON Lines, in batches."""
        while self.next_mark():
            yield self._batch("\n")

    def _items(self, opener: str, closer: str) -> Iterator[None]:
        """Stops before each item between these brackets, for the caller to take it."""
        self.expect(opener)
        mark = self.expect(closer) if self.next_mark() == closer else ","
        while mark == ",":
            yield
            mark = self.expect(",", closer)

    def _batch(self, gap: str) -> Rows:
        """At least one value, and those after it that the buffer holds. `gap` separates them."""
        if self.schema:
            if len(self._text) - self._at < _BUFFER_CHARACTERS // 2:
                self._refill()
            text = self._whole_rows("}" + gap)
            if text and (frame := read_objects(text, gap, self.schema)) is not None:
                self._at += len(text)
                return frame
        rows = [self.value()]
        text = self._whole_rows(("]" if isinstance(rows[0], list) else "}") + gap)
        with suppress(msgspec.DecodeError, RecursionError):
            if gap == ",":
                # The text starts with the comma after the first row, for which the 0 stands.
                rows += _STRICT_DECODER.decode(f"[0{text}]")[1:]
            else:
                rows += _STRICT_DECODER.decode_lines(text)
            self._at += len(text)
        buffer = self._text
        while self._text is buffer and self._pass_gap(gap):
            rows.append(self.value())
        return rows

    def _whole_rows(self, ending: str) -> str:
        """The buffer up to the last row that seems to end. If it parses, the cut was right."""
        return self._text[self._at : self._text.rfind(ending, self._at) + 1]

    def _pass_gap(self, gap: str) -> bool:
        mark = self.next_mark()
        return bool(mark) if gap == "\n" else mark == gap and bool(self.expect(gap))

    def _may_be_cut(self, error: json.JSONDecodeError) -> bool:
        is_near_end = error.pos > len(self._text) - len("-Infinity")
        return is_near_end or error.msg.startswith("Unterminated")

    def _refill(self) -> bool:
        if len(self._text) - self._at > MAX_ROW_CHARACTERS:
            raise too_long("A JSON row", MAX_ROW_CHARACTERS)
        if more := self._stream.read(_BUFFER_CHARACTERS):
            self._lines_before += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _invalid(self, problem: str, position: int) -> InvalidInputError:
        line = self._lines_before + self._text.count("\n", 0, position) + 1
        near = self._text[max(position - 20, 0) : position + 20]
        detail = f"The JSON is not valid on line {line}, near {near!r}: {problem}."
        return InvalidInputError("bad_json", detail)
