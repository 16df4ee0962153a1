"""Two models on the same rows: the mean of each row's difference in loss, with its interval."""

import math
from typing import Any

import numpy as np
from scipy.special import stdtrit

from service.blocks import Floats
from service.blocks.moments import Moments
from service.errors import InvalidInputError
from service.evaluation.labelled import Labelled
from service.evaluation.scored import Scorer, target_of
from service.families import Family
from service.families.gaussian import Gaussian
from service.families.log_link import LogLinkFamily
from service.families.poisson import Poisson
from service.model import Model
from service.model.rows import Weighting
from service.model.target import Target, find_label
from service.notices import quoted
from service.table import fold

DEFAULT_LEVEL = 0.95
# As a share of the loss. Equal models can differ by this much through rounding alone.
ROUNDING = 1e-12


@np.errstate(all="ignore")
def compare(
    ours: Model,
    theirs: Model,
    dataset: Labelled,
    weighting: Weighting,
    level: float = DEFAULT_LEVEL,
) -> dict[str, Any]:
    """`warnings` has a list for each model."""
    judge = common_family(target_of(ours), target_of(theirs))
    scorers = [Scorer(model, dataset, weighting) for model in (ours, theirs)]
    pairs = Pairs()
    for part in scorers[0].parts:
        first, second = (_losses(scorer, part, judge) for scorer in scorers)
        # An exposure of 0 leaves a row out for the model that has one, and so for both.
        _, here, there = np.intersect1d(first[0], second[0], True, return_indices=True)
        if len(here):
            pairs.add(first[1, here], second[1, there], first[2, here], first[3, here])
    found = pairs.interval(level)
    return found | {"loss": _name(judge), "warnings": [each.warnings() for each in scorers]}


def common_family(ours: Target, theirs: Target) -> Family | None:
    """The one whose loss judges both, whichever is first; None for classes, which have log loss.

    Every deviance is least at the true mean, which is what every family predicts. So of two, the
    one that assumes less of the target's range and spread can judge both.
    """
    names = [ours.column.name, theirs.column.name]
    if fold(names[0]) != fold(names[1]):
        raise _incomparable(f"The models predict different columns: {quoted(names)}.")
    if bool(ours.classes) != bool(theirs.classes):
        raise _incomparable(f"One model predicts classes of {names[0]!r}, and the other a number.")
    if ours.classes:
        if all(find_label(label, theirs.classes) is None for label in ours.classes):
            both = f"{quoted(ours.classes)} against {quoted(theirs.classes)}"
            raise _incomparable(f"The models share no class: {both}.")
        return None
    if _trials(ours) != _trials(theirs):
        raise _incomparable("The models do not both predict a share of the same trials.")
    one, other = ours.family, theirs.family
    if one == other:
        return one
    if not (isinstance(one, LogLinkFamily) and isinstance(other, LogLinkFamily)):
        return Gaussian()
    lower = one if one.variance_power < other.variance_power else other
    return Poisson() if lower.variance_power == 1 else lower


class Pairs:
    """A count repeats a row. A weight only scales its say, so the error is a sandwich."""

    def __init__(self) -> None:
        self._rows, self._unit = 0.0, 0.0
        # Of both losses and their difference; and of the difference, under squared weights.
        self._moments: tuple[Moments, Moments] | None = None

    def add(self, ours: Floats, theirs: Floats, weights: Floats, counts: Floats) -> None:
        """`weights` have the counts as a factor."""
        self._unit = self._unit or float(weights.max())
        weights, gaps = weights / self._unit, ours - theirs
        new = Moments.of([ours, theirs, gaps], weights), Moments.of([gaps], weights**2 / counts)
        old = self._moments
        self._moments = (old[0] + new[0], old[1] + new[1]) if old else new
        self._rows += float(counts.sum())

    def interval(self, level: float) -> dict[str, Any]:
        if self._moments is None or self._rows < 2:
            detail = "A comparison needs at least two rows that both models can be scored on."
            raise InvalidInputError("too_few_rows", detail)
        plain, squared = self._moments
        ours, theirs, difference = plain.mean.tolist()
        # Kish's effective number of rows: few heavy rows leave few degrees of freedom.
        effective = max(float(plain.weight[2] ** 2 / squared.weight[0]), 2)
        apart = (squared.mean[0] - difference) * math.sqrt(squared.weight[0])
        error = math.hypot(squared.spread[0], apart) / float(plain.weight[2])
        error *= math.sqrt(effective / (effective - 1))
        margin = -float(stdtrit(effective - 1, (1 - level) / 2)) * error
        margin = max(margin, ROUNDING * max(ours, theirs)) if difference else margin
        return {
            "difference": difference,
            "ci_low": difference - margin,
            "ci_high": difference + margin,
            "confidence": level,
            "std_error": error,
            "model_loss": ours,
            "against_loss": theirs,
            "rows": int(self._rows),
        }


def _losses(scorer: Scorer, part: int, judge: Family | None) -> Floats:
    """Each row's number, loss, weight and count, as (4, rows)."""
    own, found = scorer.target.family, [np.empty((4, 0))]
    judge = judge or own
    for rows, block, scores in scorer.part(part):
        judged = scores if judge.link is own.link else own.response(scores)
        losses = judge.losses_and_slopes(block.targets, judged)[0]
        if not (finite := np.isfinite(losses)).all():
            detail = f"Row {rows[finite.argmin()]} has a number so large that its loss overflows."
            raise InvalidInputError("overflow", detail)
        found.append(np.array([rows, losses, block.row_weights, block.row_counts]))
    return np.hstack(found)


def _trials(target: Target) -> str | None:
    per = target.denominator
    return fold(per.column.name) if per and per.role == "trials" else None


def _name(judge: Family | None) -> str:
    if judge is None:
        return "log_loss"
    return "half_squared_error" if judge.is_least_squares else f"half_{judge.name}_deviance"


def _incomparable(cause: str) -> InvalidInputError:
    return InvalidInputError("not_comparable", f"{cause} No one loss can judge both.")
