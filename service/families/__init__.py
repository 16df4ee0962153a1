"""Families own all that depends on the kind of target. Each is a file and a part of `AnyFamily`."""

from typing import get_args

from service.families.binomial import Binomial
from service.families.family import Evaluation, Family, Label, Task
from service.families.gaussian import Gaussian
from service.families.multinomial import Multinomial

__all__ = ["FAMILIES", "AnyFamily", "Evaluation", "Family", "Label", "Task", "usual_family"]

AnyFamily = Gaussian | Binomial | Multinomial
FAMILIES: tuple[type[Family], ...] = get_args(AnyFamily)


def usual_family(classes: int) -> AnyFamily:
    """For a target with this many classes; none means that it is a value."""
    if classes == 0:
        return Gaussian()
    return Binomial() if classes == 2 else Multinomial(classes)
