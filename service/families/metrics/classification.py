"""How well scores match their targets, beside what guessing the training mean would score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from service.blocks import Block, Floats, add
from service.families.family import loss_for
from service.families.metrics.ranking import Ranking
from service.families.metrics.regression import RegressionMetrics

Metrics = dict[str, Any]


@dataclass(frozen=True)
class ClassificationMetrics:
    """Classification. With two classes there is one ranking, and `confusion` has one column."""

    rows: int
    loss: float
    confusion: Floats
    rankings: tuple[Ranking, ...]
    guess: Sequence[float]

    @staticmethod
    def of(
        block: Block, scores: Floats, weights: Floats | None, guess: Sequence[float]
    ) -> "ClassificationMetrics":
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
        return ClassificationMetrics(
            block.rows, total, confusion.astype(np.float64), tuple(rankings), guess
        )

    def __add__(self, other: "ClassificationMetrics") -> "ClassificationMetrics":
        rows, loss, confusion = (
            self.rows + other.rows,
            self.loss + other.loss,
            self.confusion + other.confusion,
        )
        return ClassificationMetrics(
            rows, loss, confusion, add(self.rankings, other.rankings), self.guess
        )

    @property
    def cost(self) -> float:
        return self.loss / float(self.confusion.sum())

    @property
    def baseline_loss(self) -> float:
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
        guess = {"log_loss": self.baseline_loss, "auc": 0.5}
        return (
            model
            | _label_figures(confusion)
            | {"rows": self.rows, "baseline": guess | _label_figures(guesses)}
        )


Evaluation = RegressionMetrics | ClassificationMetrics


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
