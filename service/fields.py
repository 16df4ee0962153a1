"""The types of a model document's fields, with the ranges that an imported one is held to."""

from typing import Annotated

from msgspec import Meta

from service.table.limits import MAX_CELL_CHARACTERS, MAX_NAME_CHARACTERS

# Leaves room to add and subtract figures, as a plot's axis does.
LARGEST = 1e305

Real = Annotated[float, Meta(ge=-LARGEST, le=LARGEST)]
Amount = Annotated[float, Meta(ge=0, le=LARGEST)]
# A sum of shares may round to just outside its range.
Share = Annotated[float, Meta(ge=-1e-9, le=1 + 1e-9)]
# A repeated name gets a suffix.
Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARACTERS + 20)]
Cell = Annotated[str, Meta(min_length=1, max_length=MAX_CELL_CHARACTERS)]
