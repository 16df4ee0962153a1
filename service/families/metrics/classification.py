"""How well scores match their targets, beside what guessing the training mean would score."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from service.blocks import Block, Floats, Source, add
from service.families.family import loss_for
from service.families.metrics.ranking import Ranking
from service.features.survey import Moments
from service.model.target import Target

Metrics = dict[str, Any]


@dataclass(frozen=True)
class Errors:
    """Regression. `sums` holds Σw·e² and Σw·|e|, for the model and then for the guess."""

    rows: int
    sums: Floats
    targets: Moments

    @staticmethod
    def of(block: Block, scores: Floats, weights: Floats | None, guess: float) -> "Errors":
        errors = np.abs([block.targets - scores, block.targets - guess])
        weighted = errors if weights is None else errors * weights
        sums = np.array([np.einsum("ij,ij->i", weighted, errors), weighted.sum(axis=1)]).T
        return Errors(block.rows, sums, Moments.of([block.targets], weights))

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(self.rows + other.rows, self.sums + other.sums, self.targets + other.targets)

    @property
    def cost(self) -> float:
        return float(self.sums[0, 0] / self.targets.weight[0]) / 2

    @property
    def guess_cost(self) -> float:
        return float(self.sums[1, 0] / self.targets.weight[0]) / 2

    def metrics(self, threshold: float | None = None) -> Metrics:
        model, guess = (self._figures(*sums) for sums in self.sums.tolist())
        return model | {"rows": self.rows, "baseline": guess}

    def _figures(self, squared: float, absolute: float) -> Metrics:
        weight, variation = float(self.targets.weight[0]), float(self.targets.spread[0]) ** 2
        r2 = 1 - squared / variation if variation else None
        return {"r2": r2, "rmse": math.sqrt(squared / weight), "mae": absolute / weight}


@dataclass(frozen=True)
class Verdicts:
    """Classification. With two classes there is one ranking, and `confusion` has one column."""

    rows: int
    loss: float
    confusion: Floats
    rankings: tuple[Ranking, ...]
    guess: Sequence[float]

    @staticmethod
    def of(
        block: Block, scores: Floats, weights: Floats | None, guess: Sequence[float]
    ) -> "Verdicts":
        classes, actual = len(guess), block.targets.astype(np.intp)
        loss = loss_for(classes)
        losses = loss.losses_and_slopes(block.targets, scores)[0]
        if classes == 2:
            confusion = np.bincount(actual, weights, 2)[:, None]
            rankings = [Ranking.of(scores, actual == 1, weights)]
        else:
            pairs = actual * classes + scores.argmax(axis=0)
            confusion = np.bincount(pairs, weights, classes**2).reshape(classes, classes)
            chances = loss.response(scores).clip(1e-300, 1 - 2**-53)
            odds = np.log(chances / (1 - chances))
            rankings = [Ranking.of(odds[k], actual == k, weights, classes) for k in range(classes)]
        total = float(losses.sum() if weights is None else losses @ weights)
        return Verdicts(block.rows, total, confusion.astype(np.float64), tuple(rankings), guess)

    def __add__(self, other: "Verdicts") -> "Verdicts":
        rows, loss, confusion = (
            self.rows + other.rows,
            self.loss + other.loss,
            self.confusion + other.confusion,
        )
        return Verdicts(rows, loss, confusion, add(self.rankings, other.rankings), self.guess)

    @property
    def cost(self) -> float:
        return self.loss / float(self.confusion.sum())

    @property
    def guess_cost(self) -> float:
        return -float(self.confusion.sum(axis=1) @ np.log(self.guess) / self.confusion.sum())

    @property
    def auc(self) -> float | None:
        aucs = [auc for ranking in self.rankings if (auc := ranking.auc()) is not None]
        return sum(aucs) / len(aucs) if aucs else None

    def metrics(self, threshold: float | None = None) -> Metrics:
        confusion, guessed = self.confusion, int(np.argmax(self.guess))
        if threshold is not None:
            confusion, guessed = (
                self.rankings[0].confusion(threshold),
                int(self.guess[1] >= threshold),
            )
        guesses = np.zeros_like(confusion)
        guesses[:, guessed] = confusion.sum(axis=1)
        model = {"log_loss": self.cost, "auc": self.auc}
        guess = {"log_loss": self.guess_cost, "auc": 0.5}
        return (
            model
            | _label_figures(confusion)
            | {"rows": self.rows, "baseline": guess | _label_figures(guesses)}
        )


Evaluation = Errors | Verdicts


def evaluate(
    source: Source[Block], coefficients: Floats, target: Target, class_factors: Floats | None = None
) -> Any:
    """The `Evaluation` of these rows. Those of different rows add up."""
    return source.reduce(partial(_evaluate, coefficients, target, class_factors))


def _evaluate(
    coefficients: Floats, target: Target, factors: Floats | None, block: Block
) -> Evaluation:
    scores, weights = block.design.scores(coefficients), block.weights
    if not target.classes:
        return Errors.of(block, scores, weights, target.guess[0])
    if factors is not None and weights is not None:
        weights = weights / factors[block.targets.astype(np.intp)]
    return Verdicts.of(block, scores, weights, target.guess)


def _label_figures(confusion: Floats) -> Metrics:
    """Those of the positive class for two classes, and the mean over classes for more."""
    right, actual, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    counted = [1] if len(confusion) == 2 else np.flatnonzero(actual + predicted)
    whole = (confusion == confusion.round()).all() and confusion.max() < 2**53
    return {
        "accuracy": float(right.sum() / actual.sum()),
        "precision": float(share(right, predicted)[counted].mean()),
        "recall": float(share(right, actual)[counted].mean()),
        "f1": float(share(2 * right, actual + predicted)[counted].mean()),
        "confusion_matrix": (confusion.astype(np.int64) if whole else confusion).tolist(),
    }


def share(part: Floats, whole: Floats | float) -> Floats:
    """0 where there is no whole."""
    return part / np.where(whole, whole, 1)
