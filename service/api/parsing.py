"""What JSON will take in memory, told before it is parsed: `[[]]` takes 40 times its length."""

import re

from service.table.formats.bitmasks import between, bitmask, count
from service.table.parsed_columns import TooLargeToParseError

MAX_PARSED_BYTES = 256 * 2**20
MAX_PARSED_MODEL_BYTES = 288 * 2**20
# A model's levels get room beyond that: training can make millions, and an export must open.
BYTES_PER_LEVEL, MAX_LEVEL_BYTES = 600, 2**30
# For the objects that each mark stands for, and the parser's own notes. Two quotes make a string.
BYTES_BY_MARK = {b",": 48, b"[": 144, b"{": 160, b":": 24}
BYTES_PER_QUOTE = 20
# One such character makes Python spend four bytes on every other in its string.
_WIDEST = re.compile(rb"\\u[dD][89abAB]")


def is_affordable(body: bytes) -> bool:
    if len(body) * max(BYTES_BY_MARK.values()) <= MAX_PARSED_BYTES:
        return True
    # The body, the parser's copy of it, and the strings in it.
    if (text := len(body) * (1 + 2 * _character_bytes(body))) > MAX_PARSED_BYTES:
        return False
    return text + _measure(body)[0] <= MAX_PARSED_BYTES


def is_affordable_model(body: bytes) -> bool:
    """Its parser makes no copy of it, but its strings are copied into names and into storage."""
    objects, quoted = _measure(body)
    strings = quoted * (4 + 2 * _character_bytes(body))
    for_levels = min(body.count(b'",') * BYTES_PER_LEVEL, MAX_LEVEL_BYTES)
    return len(body) + objects + strings <= MAX_PARSED_MODEL_BYTES + for_levels


def check_affordable(body: bytes) -> None:
    if not is_affordable(body):
        raise TooLargeToParseError(f"Its JSON would take over {MAX_PARSED_BYTES >> 20} MiB.")


def _character_bytes(body: bytes) -> int:
    is_escaped = b"\\" in body and b"\\u" in body  # One byte is far quicker to look for.
    if any(lead in body for lead in range(0xF0, 0xF5)) or (is_escaped and _WIDEST.search(body)):
        return 4
    return 1 if body.isascii() and not is_escaped else 2


def _measure(body: bytes) -> tuple[int, int]:
    """The bytes of the objects that its marks stand for, and the length of its strings."""
    plain = body.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in body else body
    quotes = bitmask(plain, ord('"'))
    quoted = between(quotes) & ~quotes
    objects = BYTES_PER_QUOTE * count(quotes) + sum(
        size * count(bitmask(plain, ord(mark)) & ~quoted) for mark, size in BYTES_BY_MARK.items()
    )
    return objects, count(quoted) + len(body) - len(plain)
