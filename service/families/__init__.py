"""Families own all that depends on the kind of target. Each is a file and a part of `AnyFamily`."""

from typing import get_args

from service.families.binomial import Binomial
from service.families.family import Evaluation, Family, Label, Task
from service.families.gamma import Gamma
from service.families.gaussian import Gaussian
from service.families.multinomial import Multinomial
from service.families.negative_binomial import NegativeBinomial
from service.families.poisson import Poisson
from service.families.proportion import Proportion
from service.families.tweedie import Tweedie

__all__ = [
    "FAMILIES",
    "VALUE_FAMILIES",
    "AnyFamily",
    "AnyValueFamily",
    "Evaluation",
    "Family",
    "Label",
    "Task",
    "usual_family",
]

AnyValueFamily = Gaussian | Poisson | NegativeBinomial | Gamma | Tweedie | Proportion
AnyFamily = AnyValueFamily | Binomial | Multinomial
FAMILIES: tuple[type[Family], ...] = get_args(AnyFamily)
# By the name that a job gives.
VALUE_FAMILIES: dict[str, type[AnyValueFamily]] = {
    kind().name: kind for kind in get_args(AnyValueFamily)
}


def usual_family(classes: int) -> AnyFamily:
    """For a target with this many classes; none means that it is a value."""
    if classes == 0:
        return Gaussian()
    return Binomial() if classes == 2 else Multinomial(classes)
