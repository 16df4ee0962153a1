"""How well scores tell classes apart, beside what the classes' shares alone would do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from service.blocks import Floats, add
from service.families.metrics.ranking import Ranking

Metrics = dict[str, Any]


@dataclass(frozen=True)
class ClassificationMetrics:
    """With two classes there is one ranking, and `confusion` has one column."""

    # As many as the counts stand for.
    rows: float
    total_loss: float
    confusion: Floats
    rankings: tuple[Ranking, ...]
    baseline: Sequence[float]

    def __add__(self, other: ClassificationMetrics) -> ClassificationMetrics:
        rows, loss, confusion = (
            self.rows + other.rows,
            self.total_loss + other.total_loss,
            self.confusion + other.confusion,
        )
        return ClassificationMetrics(
            rows, loss, confusion, add(self.rankings, other.rankings), self.baseline
        )

    @property
    def loss(self) -> float:
        return self.total_loss / float(self.confusion.sum())

    @property
    def baseline_loss(self) -> float:
        return -float(self.confusion.sum(axis=1) @ np.log(self.baseline) / self.confusion.sum())

    @property
    def auc(self) -> float | None:
        aucs = [auc for ranking in self.rankings if (auc := ranking.auc()) is not None]
        return sum(aucs) / len(aucs) if aucs else None

    @property
    def ranking(self) -> Ranking | None:
        """Of the positive class, if there are two."""
        return self.rankings[0] if len(self.baseline) == 2 else None

    @property
    def unexplained(self) -> float:
        """The rows that are labelled wrongly, as a share of those that the baseline would be."""
        confusion = self.ranking.confusion(0.5) if self.ranking else self.confusion
        wrong, unaided = confusion.sum() - np.array([confusion.trace(), confusion.sum(1).max()])
        return float(wrong / unaided) if unaided else 1.0

    def metrics(self, threshold: float | None = None) -> Metrics:
        confusion, guessed = self.confusion, int(np.argmax(self.baseline))
        if threshold is not None:
            confusion, guessed = (
                self.rankings[0].confusion(threshold),
                int(self.baseline[1] >= threshold),
            )
        guesses = np.zeros_like(confusion)
        guesses[:, guessed] = confusion.sum(axis=1)
        model = {"log_loss": self.loss, "auc": self.auc}
        baseline = {"log_loss": self.baseline_loss, "auc": 0.5}
        return (
            model
            | _label_figures(confusion)
            | {"rows": int(self.rows), "baseline": baseline | _label_figures(guesses)}
        )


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
    return np.asarray(part / np.where(whole, whole, 1))
