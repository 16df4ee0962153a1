"""Intervals around predictions."""

from typing import Annotated

from msgspec import Meta, Struct

from service.blocks import Floats
from service.fields import Amount, Share


class PredictionVariance(Struct, frozen=True, forbid_unknown_fields=True):
    """A new y is sd·√(1 + leverage) from its prediction, where leverage = floor + |root·x|²."""

    sd: Amount
    degrees_of_freedom: Annotated[float, Meta(ge=1)]
    floor: Share
    root: Floats | None
