"""The column that a target is counted against: its exposure, or its number of trials."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from msgspec import Struct

from service.blocks import Floats, Mask
from service.errors import InvalidInputError
from service.table import Chunk, ColumnSpec, spell_number


class Denominator(Struct, frozen=True, forbid_unknown_fields=True):
    """An exposure's logarithm is added to the score. Trials divide the target, and weigh it."""

    role: Literal["exposure", "trials"]
    column: ColumnSpec

    def sizes(self, chunk: Chunk) -> Floats:
        return chunk.numbers(self.column.name)

    def trials(self, chunk: Chunk) -> Floats | None:
        return self.sizes(chunk).copy() if self.role == "trials" else None

    def offsets(self, chunk: Chunk) -> Floats | None:
        return np.log(self.sizes(chunk)) if self.role == "exposure" else None

    def offsets_to_predict(self, chunk: Chunk, first_row: int) -> Floats:
        """An exposure of 0 gives minus infinity, and so a prediction of 0."""
        sizes = self.sizes(chunk)
        if not (is_valid := sizes >= 0).all():
            row = int(is_valid.argmin())
            detail = (
                f"Row {first_row + row}: the exposure {self.column.name!r} is {_spell(sizes[row])}."
            )
            raise InvalidInputError("bad_exposure", f"{detail} Give a number of 0 or more.")
        with np.errstate(divide="ignore"):
            return np.log(sizes)

    def usable(self, target: str, chunk: Chunk) -> Iterator[Chunk]:
        """Leaves out the rows in which nothing could happen, and nothing did."""
        events, sizes = chunk.numbers(target), self.sizes(chunk)
        kept = sizes > 0
        faults: dict[str, Mask] = {f"The {self.role} cannot be negative.": sizes < 0}
        if self.role == "trials":
            faults["Successes cannot outnumber trials."] = (events > 0) & ~(events <= sizes)
            faults["Both must be whole counts, not shares."] = (events % 1 > 0) | (sizes % 1 > 0)
        else:
            faults["Events need an exposure above 0."] = (events != 0) & ~kept
        for rule, rows in faults.items():
            if rows.any():
                event, size = (_spell(cells[rows.argmax()]) for cells in (events, sizes))
                found = f"In one row {target!r} is {event} and {self.column.name!r} is {size}."
                raise InvalidInputError(f"bad_{self.role}", f"{found} {rule}")
        if kept.any():
            yield chunk if kept.all() else chunk.where(kept)


def _spell(number: float) -> str:
    return "missing" if np.isnan(number) else spell_number(float(number))
