"""What a model keeps of how sure its fit is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from service.blocks import Floats


@dataclass(frozen=True)
class Inference:
    """With three or more classes, the errors are of each later class's θ less the first's."""

    std_errors: Sequence[float | None] = ()
    # Why an error is missing, or all are.
    reason: str | None = None
    # Those of Student's t; None where the normal distribution applies.
    degrees_of_freedom: float | None = None
    figures: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class PredictionVariance:
    """A new y is sd·√(1 + leverage) from its prediction, where leverage = floor + |root·x|²."""

    sd: float
    degrees_of_freedom: float
    floor: float
    root: Floats | None
