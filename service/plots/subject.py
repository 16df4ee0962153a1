"""What a plot is drawn from, and what its reader may choose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from service.families import Label
from service.model import Model
from service.model.rows import UNWEIGHTED, Weighting
from service.table import StoredTable
from service.training.options import Options

Format = Literal["svg", "png"]
Costs = Mapping[str, Sequence[Any]]

MIMETYPES: dict[Format, str] = {"svg": "image/svg+xml", "png": "image/png"}


@dataclass(frozen=True)
class Subject:
    """A model, and whatever is left of its training."""

    model: Model
    options: Options = field(default_factory=Options)
    costs: Costs | None = None
    path: Mapping[str, Sequence[Any]] | None = None
    table: StoredTable | None = None
    # Why there is no table, as a clause.
    absence: str = "the model was imported"
    weighting: Weighting = UNWEIGHTED


@dataclass(frozen=True)
class Choices:
    """None means left out. `x` and `y` name terms for a surface, and columns elsewhere."""

    x: str | None = None
    y: str | None = None
    threshold: float | None = None
    label: Label | None = None
