"""What a model keeps of how sure its fit is."""

from typing import Annotated

from msgspec import Meta, Struct

from service.fields import Figure, Prose

Freedom = Annotated[int, Meta(ge=1, le=2**63 - 1)] | Annotated[float, Meta(gt=0)]


class Inference(Struct, frozen=True, forbid_unknown_fields=True):
    """With three or more classes, the errors are of each later class's θ less the first's."""

    std_errors: list[Annotated[float, Meta(ge=0)] | None] = []
    # Why an error is missing, or all are.
    reason: Prose | None = None
    # Those of Student's t; None where the normal distribution applies.
    degrees_of_freedom: Freedom | None = None
    # Those that the family gives.
    figures: dict[str, Figure] = {}
