"""Walks a JSON text that is too large to parse at once."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

import orjson
import polars as pl
import pyarrow as pa

from service.errors import InvalidInputError
from service.table.cells.names import refuse_repeats
from service.table.formats.json.objects import read_objects
from service.table.limits import MAX_ROW_CHARACTERS, too_long

_BUFFER_CHARACTERS = 2**22
_MARK = re.compile(r"\s*(.?)")

Rows = list[Any] | pl.DataFrame


def _object(members: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(unique := dict(members)) < len(members):
        refuse_repeats((key for key, _ in members), "in an object")
    return unique


# Slower than orjson, but it says where a value ends, and takes the NaN that Python writes.
_DECODER = json.JSONDecoder(object_pairs_hook=_object)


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
        while (found := _MARK.match(self._text, self._at)) and not found[1]:
            self._at = len(self._text)
            if not self._refill():
                return ""
        assert found
        self._at = found.start(1)
        return found[1]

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
                if self._text.find("\\u", self._at, end) >= 0:
                    json.dumps(
                        value, ensure_ascii=False
                    ).encode()  # Fails on half a surrogate pair.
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
        self.expect("{")
        more = self.next_mark() != "}" or not self.expect("}")
        while more:
            key = self.value()
            self.expect(":")
            yield str(key)
            more = self.expect(",", "}") == ","

    def elements(self) -> Iterator[Rows]:
        """The values of a list, in batches."""
        self.expect("[")
        more = self.next_mark() != "]" or not self.expect("]")
        while more:
            yield self._batch(",")
            more = self.expect(",", "]") == ","

    def values(self) -> Iterator[Rows]:
        """Values that follow one another, as in JSON Lines, in batches."""
        while self.next_mark():
            yield self._batch("\n")

    def _batch(self, gap: str) -> Rows:
        """At least one value, and those after it that the buffer holds."""
        frame = self._frame(gap) if self.schema else None
        return self._list(gap) if frame is None else frame

    def _frame(self, gap: str) -> pl.DataFrame | None:
        if len(self._text) - self._at < _BUFFER_CHARACTERS // 2:
            self._refill()
        end = self._text.rfind("}" + gap, self._at) + 1
        frame = read_objects(self._text[self._at : end], gap, self.schema) if end else None
        self._at = self._at if frame is None else end
        return frame

    def _list(self, gap: str) -> list[Any]:
        rows = [self.value()]
        rows += self._at_once("]" if isinstance(rows[0], list) else "}", gap)
        buffer = self._text
        while self._text is buffer and self._pass_gap(gap):
            rows.append(self.value())
        return rows

    def _at_once(self, closer: str, gap: str) -> list[Any]:
        """The rows up to the last that seems to end. If they parse, the cut was rightly made."""
        end = self._text.rfind(closer + gap, self._at) + 1
        rows = self._text[self._at : end] if end else ""
        try:
            # The 0 stands for the row before, whose gap comes first.
            parsed: list[Any] = orjson.loads(f"[0{rows if gap == ',' else rows.replace(gap, ',')}]")
        except orjson.JSONDecodeError:
            return []
        # A line break inside a string is no gap: let the strict decoder name it.
        if gap == "\n" and rows.count(gap) != len(parsed) - 1:
            return []
        self._at += len(rows)
        return parsed[1:]

    def _pass_gap(self, gap: str) -> bool:
        mark = self.next_mark()
        return bool(mark) if gap == "\n" else mark == gap and bool(self.expect(gap))

    def _may_be_cut(self, error: json.JSONDecodeError) -> bool:
        return error.msg.startswith("Unterminated") or error.pos > len(self._text) - len(
            "-Infinity"
        )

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
