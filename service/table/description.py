"""What is known about a stored table: the public fields of a dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

import msgspec

from service.errors import InvalidInputError
from service.notices import Notice
from service.remedies import retype
from service.table.cells.names import match
from service.table.cells.notation import unit_key
from service.table.chunk import ColumnType
from service.table.options import ColumnSpec, Spelling

JsonType = Literal["number", "boolean", "string"]


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    type: ColumnType
    missing: int
    distinct: int
    identifier: bool = False
    # The JSON type in which the column's values go back to the user as labels.
    literal: JsonType = "string"
    spelling: Spelling = field(default_factory=Spelling)
    # Numbers, or ISO 8601 strings for a date column.
    min: float | str | None = None
    max: float | str | None = None
    mean: float | str | None = None
    # The sample standard deviation of a number column.
    sd: float | None = None
    # The commonest levels of a category, with their counts.
    levels: Mapping[str, int] | None = None

    def has_lost(self, wanted: ColumnSpec) -> str | None:
        """What the upload took from its cells, and a model that reads them otherwise would need."""
        ours, theirs = self.spelling, wanted.spelling
        if ours.zoned and not theirs.local:
            return "offsets from UTC"
        if ours.clock and not theirs.clock:
            return "times of day"
        as_words = wanted.type != "number" and not theirs.is_typed
        other_unit = ours.unit and theirs.unit and unit_key(ours.unit) != unit_key(theirs.unit)
        return (
            "units or bounds" if other_unit or (as_words and (ours.unit or ours.bounds)) else None
        )

    def to_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if value is not None}
        return fields | {"spelling": dict(vars(self.spelling))}


@dataclass(frozen=True)
class Description:
    rows: int
    columns: Sequence[ColumnProfile]
    # How the file was read: its format and, where they apply, encoding, separator, sheet, ...
    reading: Mapping[str, Any] = field(default_factory=dict)
    # The first rows as they were understood, each a list in the order of `columns`.
    preview: Sequence[Sequence[Any]] = ()
    warnings: Sequence[Notice] = ()

    def find(self, name: str) -> ColumnProfile:
        return self._by_name.get(name) or self.columns[match([name], list(self._by_name))[0]]

    def check_readable(self, wanted: Sequence[ColumnSpec]) -> None:
        """Raises unless the table gives a model the values that its file would."""
        for spec in wanted:
            if lost := (column := self.find(spec.name)).has_lost(spec):
                fix = retype(column.name, "category", "Upload it with {}")
                detail = (
                    f"The dataset's column {column.name!r} was read with its {lost} in another way "
                    f"than the model's. {fix}, which keeps the cells as they are written."
                )
                raise InvalidInputError("bad_type", detail, [fix])

    @cached_property
    def _by_name(self) -> dict[str, ColumnProfile]:
        return {column.name: column for column in self.columns}

    def to_json(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "columns": [column.to_json() for column in self.columns],
            "reading": self.reading,
            "preview": self.preview,
            "warnings": [asdict(warning) for warning in self.warnings],
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return msgspec.convert(fields, cls)
