"""What a model keeps of how sure its fit is."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from service.fields import Amount, Count, Figure, Name, Prose, Real

Freedom = Annotated[int, Meta(ge=1, le=2**63 - 1)] | Annotated[float, Meta(gt=0)]
ErrorKind = Literal["classical", "robust", "clustered"]


class Inference(Struct, frozen=True, forbid_unknown_fields=True):
    """With three or more classes, the errors are of each later class's θ less the first's."""

    std_errors: list[Annotated[float, Meta(ge=0)] | None] = []
    # Why an error is missing, or all are.
    reason: Prose | None = None
    # Those of Student's t; None where the normal distribution applies.
    degrees_of_freedom: Freedom | None = None
    # Those that the family gives.
    figures: dict[str, Figure] = {}
    # Beside curves and pairs: at each position before theirs, its error given the other terms.
    conditional_errors: list[Amount] = []


class ColumnTest(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A Wald test that all of a column's `terms` are 0."""

    column: Name
    terms: Count
    chi_squared: Amount | None
    # Why there is no test, or one of only some terms.
    reason: Prose | None = None


class MarginalEffect(Struct, frozen=True, forbid_unknown_fields=True):
    """Of the number or level at a `position` of the design. The lists have a figure for each of
    three or more classes, or else one; and none if the rows do not determine the effect.
    """

    position: Count
    estimates: list[Real]
    std_errors: list[Amount]


class Statistics(Struct, frozen=True, forbid_unknown_fields=True):
    """What rests on θ's whole covariance, which is too large to keep."""

    errors: ErrorKind
    columns: list[ColumnTest]
    effects: list[MarginalEffect]
    # Those that the effects are averaged over; 0 if the fit was too wide for them.
    effect_rows: Count
    cluster: Name | None = None
    cluster_count: Annotated[int, Meta(ge=2, le=2**63 - 1)] | None = None
