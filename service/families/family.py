"""What every family has, and what those of values and those of classes each share.

A row's loss depends on its target and its score z = x·θ; a family never sees X. Scores are (rows,),
or (outputs, rows). A slope is ∂loss/∂z, and a curvature is ∂²loss/∂z².
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from msgspec import Struct

from service.blocks import Block, Floats, Mask
from service.errors import InvalidInputError
from service.families.links import LOGIT, Link
from service.families.metrics.classification import ClassificationMetrics
from service.families.metrics.regression import RegressionMetrics

Label = str | int | float | bool
Task = Literal["regression", "classification", "clustering"]
Evaluation = RegressionMetrics | ClassificationMetrics
# The mean of the target, or each class's share of the rows: the fit with only an intercept.
Baseline = Sequence[float]


class Deviances(NamedTuple):
    """What the figures of a whole fit are worked out from."""

    deviance: float
    null_deviance: float
    rows: float
    rank: int
    intercept: bool
    baseline: Baseline
    # Σ log w over the observations, with w scaled to a mean of 1; None if there are no weights.
    log_weights: float | None = None


class Family(Struct, frozen=True, tag_field="name", forbid_unknown_fields=True):
    """The loss is half the unit deviance. A subclass's tag is the name that a model stores."""

    title: ClassVar[str]
    task: ClassVar[Task]
    link: ClassVar[Link]
    # Over all targets and scores.
    max_curvature: ClassVar[float] = math.inf
    # Whether the loss is (z − y)² / 2, so that a small factor of the rows can stand for them.
    is_least_squares: ClassVar[bool] = False
    # Whether a score can lower its loss for ever, so that there may be no best θ.
    can_separate: ClassVar[bool] = False
    # Whether the noise's size is estimated from the rows, so that tests use Student's t.
    has_dispersion: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def outputs(self) -> int:
        """Scores per row."""
        return 1

    def losses_and_slopes(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        raise NotImplementedError

    def curvatures(self, targets: Floats, scores: Floats) -> Floats:
        raise NotImplementedError

    def hessian_product(self, targets: Floats, scores: Floats, changes: Floats) -> Floats:
        """How the slopes change, to first order, when the scores do."""
        return self.curvatures(targets, scores) * changes

    def hessian(self, block: Block, scores: Floats) -> Floats:
        """Of the block's summed loss, over the design's columns."""
        return block.design.gram(block.weighted(self.curvatures(block.targets, scores)))

    def response(self, scores: Floats) -> Floats:
        """The predicted values, or the probability of every class as (classes, rows)."""
        return self.link.mean(scores)

    def predict(
        self, scores: Floats, classes: Sequence[Label], threshold: float | None
    ) -> tuple[Floats | list[Label], Floats | None]:
        """The predictions, and for classes their probabilities as (rows, classes)."""
        return self.response(scores), None

    def central_score(self, baseline: Baseline) -> float:
        """One that suits every output when nothing is known of a row."""
        return 0.0

    def outcomes(self, targets: Floats) -> Mask:
        """If it can separate: which of a few outcomes each row has, as (outcomes, rows)."""
        raise NotImplementedError

    def shunning(self) -> Floats:
        """(outcomes, outputs): the way for scores to go to make each outcome impossible, or 0."""
        raise NotImplementedError

    def outcome_name(self, index: int, classes: Sequence[Label]) -> str:
        return repr(classes[index])

    def evaluate(self, block: Block, scores: Floats, baseline: Baseline) -> Evaluation:
        raise NotImplementedError

    def figures(self, fit: Deviances) -> dict[str, Any]:
        """For the summary."""
        explained = 1 - fit.deviance / fit.null_deviance if fit.null_deviance else None
        return {
            "pseudo_r2": explained,
            "deviance": fit.deviance,
            "null_deviance": fit.null_deviance,
        }


class ValueFamily(Family, frozen=True):
    """The target is a number, and the prediction is its expected value."""

    task = "regression"
    # The valid range of the target, in words too.
    lowest: ClassVar[float] = -math.inf
    support: ClassVar[str] = "any number"

    def check_range(self, column: str, low: float) -> None:
        if low < self.lowest:
            detail = f"The family {self.name!r} needs {self.support}, but {column!r} holds {low:g}."
            raise InvalidInputError("target_out_of_range", detail)

    def central_score(self, baseline: Baseline) -> float:
        return float(self.link.score(np.array(baseline))[0])

    def unit(self, mean: float, sd: float, intercept: bool) -> float:
        """The root of an ordinary loss, against which tolerances are measured."""
        score = np.array([self.central_score([mean])])
        return math.sqrt(self.curvatures(np.array([mean]), score)[0])

    def evaluate(self, block: Block, scores: Floats, baseline: Baseline) -> Evaluation:
        guessed = np.full(block.rows, self.central_score(baseline))
        both = (scores, guessed if block.offsets is None else guessed + block.offsets)
        losses = None
        if not self.is_least_squares:
            each = (self.losses_and_slopes(block.targets, z)[0] for z in both)
            losses = np.array([block.weighted(loss).sum() for loss in each])
        return RegressionMetrics.of(block, [self.response(z) for z in both], losses)


class ClassFamily(Family, frozen=True):
    """The target is the index of a class."""

    task = "classification"
    link = LOGIT
    can_separate = True

    def predict(
        self, scores: Floats, classes: Sequence[Label], threshold: float | None
    ) -> tuple[Floats | list[Label], Floats | None]:
        probabilities = self.response(scores)
        chosen = scores.argmax(axis=0) if threshold is None else probabilities[1] >= threshold
        return [classes[index] for index in chosen.tolist()], np.ascontiguousarray(probabilities.T)

    def outcomes(self, targets: Floats) -> Mask:
        return np.asarray(targets == np.arange(max(self.outputs, 2))[:, None])

    def shunning(self) -> Floats:
        return -np.eye(self.outputs) if self.outputs > 1 else np.array([[1.0], [-1.0]])

    def total_loss(self, block: Block, scores: Floats) -> float:
        return float(block.weighted(self.losses_and_slopes(block.targets, scores)[0]).sum())

    def figures(self, fit: Deviances) -> dict[str, Any]:
        if fit.log_weights is not None:
            return super().figures(fit)  # Weighted classes have no likelihood.
        return super().figures(fit) | likelihood_figures(fit, -fit.deviance / 2)


def likelihood_figures(fit: Deviances, log_likelihood: float) -> dict[str, float]:
    return {
        "deviance": fit.deviance,
        "null_deviance": fit.null_deviance,
        "log_likelihood": log_likelihood,
        "aic": 2 * fit.rank - 2 * log_likelihood,
        "bic": math.log(fit.rows) * fit.rank - 2 * log_likelihood,
    }
