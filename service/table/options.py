"""What a caller may say about a table: how its file is written, and which columns to read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from service.table.chunk import ColumnType
from service.table.limits import MAX_NAME_CHARACTERS

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]
# A way of reading a cell: as a number with this mark, or as a date in this order.
Way = DecimalMark | DateOrder
# A repeated name gets a suffix.
Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARACTERS + 20)]


@dataclass(frozen=True)
class ReadOptions:
    """The query options of an upload. Whatever is left out is told from the file."""

    columns: Sequence[str] | None = None
    header: bool | None = None
    skip: int | None = None
    all_rows: bool | None = None
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    na: Sequence[str] | None = None
    types: Mapping[str, ColumnType] | None = None


@dataclass(frozen=True)
class Spelling:
    """How a column's cells were written. It settles those that could be read in two ways.

    Only a column of numbers has a decimal mark. Read as a category, its 2.0 is the level "2".
    """

    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    boolean: bool = False
    na: Sequence[str] = ()
    # 12 kg is 12, <0.5 is 0.5, and 17:30 is 17.5.
    unit: Annotated[str, Meta(min_length=1, max_length=100)] | None = None
    bounds: bool = False
    clock: bool = False
    # A time with an offset keeps its clock, and is not moved to UTC.
    local: bool = False
    # Some of the column's own times had one.
    zoned: bool = False
    # 24-Jan-01 is in 2024.
    year_first: bool = False
    # 44930 is a spreadsheet's number for 2023-01-04.
    serial: bool = False
    # Those of the largest number, where none was a fraction below 1,000. It makes 590.109 doubtful.
    digits: Annotated[int, Meta(ge=0, le=400)] = 0

    def __post_init__(self) -> None:
        # A list read back from JSON must compare and hash like the tuple that was stored.
        object.__setattr__(self, "na", tuple(self.na))

    def may_have_thousands_point(self, text: str) -> bool:
        """Of a cell such as 590.109: whether 590109 would be like the column's numbers."""
        return "." in text and sum(map(str.isdigit, text)) <= self.digits + 1

    @property
    def is_typed(self) -> bool:
        """Whether the cells are numbers, dates or booleans, even if they are read as levels."""
        return bool(self.decimal or self.dates or self.boolean)


@dataclass(frozen=True)
class ColumnSpec:
    """A column to read, and as what."""

    name: Name
    type: ColumnType
    spelling: Spelling = Spelling()
