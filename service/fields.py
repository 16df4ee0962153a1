"""The types of a model document's fields, with the ranges that an imported one is held to."""

from typing import Annotated

from msgspec import Meta

from service.table.limits import MAX_CELL_CHARACTERS
from service.table.options import Name as Name

# Leaves room to add and subtract figures, as a plot's axis does.
LARGEST = 1e305

Real = Annotated[float, Meta(ge=-LARGEST, le=LARGEST)]
Amount = Annotated[float, Meta(ge=0, le=LARGEST)]
# A sum of shares may round to just outside its range.
Share = Annotated[float, Meta(ge=-1e-9, le=1 + 1e-9)]
Cell = Annotated[str, Meta(min_length=1, max_length=MAX_CELL_CHARACTERS)]
Prose = Annotated[str, Meta(max_length=MAX_CELL_CHARACTERS)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
# A whole number stays whole.
Number = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | float
# JSON has no infinity, so a figure that overflowed is null.
Figure = float | None
