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
# The mean of the target per unit of any denominator, or each class's share of the rows.
Baseline = Sequence[float]

# A far held-out row's score is held this near the baseline's, so that its metrics stay finite.
MAX_STRAY, MAX_SCORE = 100.0, 346.0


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
    # The log-likelihood of a fit that meets every target, at that `dispersion`.
    saturated: float | None = None
    dispersion: float = 1.0


class Family(Struct, frozen=True, tag_field="name", forbid_unknown_fields=True):
    """The loss is half the unit deviance. A subclass's tag is the name that a model stores."""

    title: ClassVar[str]
    task: ClassVar[Task]
    link: ClassVar[Link]
    # Over all targets and scores.
    max_curvature: ClassVar[float] = math.inf
    # Whether the loss is (z − y)² / 2, so that a small factor of the rows can stand for them.
    is_least_squares: ClassVar[bool] = False
    # Whether the curvature is the same for every target.
    is_canonical: ClassVar[bool] = True
    # Whether a score can lower its loss for ever, so that there may be no best θ.
    can_separate: ClassVar[bool] = False
    # Whether the noise's size is estimated from the rows, so that tests use Student's t.
    has_dispersion: ClassVar[bool] = False
    # Those of its own fields that are fitted to the rows, beside θ.
    fitted_parameters: ClassVar[int] = 0
    # The option that names a column which the target is counted against.
    denominator: ClassVar[str | None] = None

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def outputs(self) -> int:
        """Scores per row."""
        return 1

    def losses_and_slopes(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        raise NotImplementedError

    def total_loss_and_slopes(self, block: Block, scores: Floats) -> tuple[float, Floats]:
        """Both with the rows' weights."""
        losses, slopes = self.losses_and_slopes(block.targets, scores)
        return float(block.weighted(losses).sum()), block.weighted(slopes)

    def total_loss(self, block: Block, scores: Floats) -> float:
        return self.total_loss_and_slopes(block, scores)[0]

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

    def anchored(self, targets: Floats) -> Mask:
        """The rows whose loss is least at a finite score, so that they are never separated."""
        return np.zeros(len(targets), dtype=bool)

    def saturated(self, block: Block, dispersion: float) -> float | None:
        """For `Deviances`; None where `figures` has no need of it, or there is no formula."""
        return None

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
            detail = f"The family {self.name!r} needs {self.support}, but {column!r} holds"
            raise InvalidInputError("target_out_of_range", f"{detail} {low:.15g}.")

    def variance(self, means: Floats) -> Floats:
        """Of a target with that mean, up to the dispersion."""
        return np.ones_like(means)

    def rates(self, targets: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        """Targets per unit of a denominator, and the weights that make their mean the baseline."""
        raise NotImplementedError

    def central_score(self, baseline: Baseline) -> float:
        return float(self.link.score(np.array(baseline))[0])

    def unit(self, mean: float, sd: float, intercept: bool) -> float:
        """The root of an ordinary loss, against which tolerances are measured."""
        raise NotImplementedError

    def evaluate(self, block: Block, scores: Floats, baseline: Baseline) -> Evaluation:
        guessed = np.full(block.rows, self.central_score(baseline))
        both = [scores, guessed if block.offsets is None else guessed + block.offsets]
        if self.is_least_squares:
            return RegressionMetrics.of(block, both)
        both[0] = scores.clip(-MAX_SCORE, np.minimum(both[1] + MAX_STRAY, MAX_SCORE))
        means = [self.response(z) for z in both]
        losses = [self.total_loss(block, z) for z in both]
        pearson = (block.targets - means[0]) ** 2 / np.maximum(self.variance(means[0]), 1e-300)
        return RegressionMetrics.of(block, means, losses, block.weighted(pearson).sum())

    def figures(self, fit: Deviances) -> dict[str, Any]:
        if fit.saturated is None:
            return super().figures(fit)
        log_likelihood = fit.saturated - fit.deviance / fit.dispersion / 2
        counted = fit._replace(rank=fit.rank + self.fitted_parameters)
        return super().figures(fit) | likelihood_figures(counted, log_likelihood)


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
