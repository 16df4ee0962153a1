"""A multipart form with one file, read as it arrives.

Werkzeug's parser takes ten times as long over a large file, and would write it twice.
"""

from collections.abc import Iterable
from typing import BinaryIO

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from werkzeug.datastructures import MultiDict
from werkzeug.http import parse_options_header

from service.errors import BadRequestError, InvalidInputError, TooLargeError

MAX_FIELDS = 5000
MAX_TEXT_BYTES = 4 * 2**20


class FormReader:
    def __init__(self, boundary: str, file: BinaryIO) -> None:
        self.fields: MultiDict[str, str] = MultiDict()
        self.filename: str | None = None
        self._boundary, self._file = boundary, file
        self._name = ""
        self._text = bytearray()
        self._text_bytes = self._parts = self._files = 0
        self._is_whole = False

    def read(self, pieces: Iterable[bytes]) -> None:
        try:
            parser = self._parser()
            for piece in pieces:
                parser.write(piece)
        except (FormParserError, UnicodeError) as error:
            raise BadRequestError("invalid_form", f"The form is malformed: {error}.") from None
        if not self._is_whole:
            raise BadRequestError("invalid_form", "The form ends before its closing boundary.")
        if self._files != 1:
            raise InvalidInputError(
                "invalid_form", "The form needs one field named 'file', as in -F file=@table.csv."
            )

    def _parser(self) -> MultipartParser:
        return MultipartParser(
            self._boundary,
            {
                "on_part_begin": self._begin_part,
                "on_header_value": self._collect,
                "on_header_end": self._end_header,
                "on_part_data": self._take,
                "on_part_end": self._end_part,
                "on_end": self._end,
            },
        )

    def _begin_part(self) -> None:
        self._name = ""
        self._parts += 1
        if self._parts > MAX_FIELDS:
            raise TooLargeError("too_large", f"A form may have {MAX_FIELDS} fields.")

    def _end_header(self) -> None:
        kind, options = parse_options_header(self._collected("replace"))
        if kind.lower() == "form-data":
            self._name = options.get("name", "")
            if self._name == "file" and (filename := options.get("filename")):
                self.filename = "".join(filter(str.isprintable, filename))[:255]

    def _take(self, data: bytes, start: int, end: int) -> None:
        if self._name == "file":
            self._file.write(memoryview(data)[start:end])
        else:
            self._collect(data, start, end)

    def _end_part(self) -> None:
        if self._name == "file":
            self._files += 1
        else:
            self.fields.add(self._name, self._collected("strict"))

    def _end(self) -> None:
        self._is_whole = True

    def _collect(self, data: bytes, start: int, end: int) -> None:
        self._text += data[start:end]
        self._text_bytes += end - start
        if self._text_bytes > MAX_TEXT_BYTES:
            raise TooLargeError(
                "too_large", f"The field {self._name!r} is too long. A table goes in 'file'."
            )

    def _collected(self, errors: str) -> str:
        text, self._text = self._text.decode(errors=errors), bytearray()
        return text
