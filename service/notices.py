"""Something that a user should know but that does not stop the work: an entry of `warnings`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice


@dataclass(frozen=True)
class Notice:
    code: str
    detail: str
    columns: Sequence[str] = ()
    rows: Sequence[int] = ()


def quoted(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, cut short so that a wide table cannot make it unreadable."""
    first = [repr(name) for name in islice(names, most + 1)]
    return ", ".join(first[:most]) + (", …" if len(first) > most else "")
