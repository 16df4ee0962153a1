"""JSON as Python writes it, with NaN for a missing cell. orjson and msgspec refuse that."""

import json
from typing import Any

import msgspec


class PythonJsonDecoder(json.JSONDecoder):
    """Python's own decoder, except that it refuses a lone surrogate, which no reply could hold."""

    def raw_decode(self, s: str, idx: int = 0) -> tuple[Any, int]:
        value, end = super().raw_decode(s, idx)
        if s.find("\\u", idx, end) >= 0:
            msgspec.json.encode(value)  # Raises UnicodeEncodeError, a ValueError.
        return value, end
