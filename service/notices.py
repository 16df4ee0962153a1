"""Something that a user should know but that does not stop the work: an entry of `warnings`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Annotated

from msgspec import Meta

from service.remedies import Message, Remedy


@dataclass(frozen=True)
class Notice(Message):
    code: Annotated[str, Meta(min_length=1, max_length=100, description="Stable, for programs.")]
    detail: Annotated[str, Meta(description="The cause and the remedy, for people.")]
    columns: Sequence[str] = ()
    rows: Sequence[Annotated[int, Meta(ge=0, le=2**53, description="Counted from 0.")]] = ()
    remedies: Sequence[Remedy] = ()


def quoted(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, cut short so that a wide table cannot make it unreadable."""
    first = [repr(name) for name in islice(names, most + 1)]
    return ", ".join(first[:most]) + (", …" if len(first) > most else "")
