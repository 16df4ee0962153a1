"""A model's metrics in each segment of a dataset."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logit

from service.evaluation.grouping import Grouping
from service.evaluation.labelled import Labelled
from service.evaluation.scored import Scored
from service.families.metrics.ranking import Ranking, Scores
from service.features.terms.term import Indexes
from service.model.target import Target

# Over all segments and classes. Past it, scores are pooled on a grid that reaches this far.
MAX_HELD_SCORES, GRID_END = 2**22, 16.0
MAX_MATRIX_CLASSES = 20


class Segments:
    def __init__(self, dataset: Labelled, by: str, target: Target, threshold: float | None) -> None:
        self._grouping, self._target, self._threshold = Grouping(dataset, by), target, threshold
        self.name, self.codes = self._grouping.name, self._grouping.codes
        self._totals: dict[int, Any] = {}
        outputs = target.family.outputs
        self._is_pooled = (
            bool(target.classes) and dataset.description.rows * outputs > MAX_HELD_SCORES
        )
        self._cells = MAX_HELD_SCORES // (4 * outputs * len(self._grouping.headings))

    def add(self, scored: Scored, codes: Indexes) -> None:
        family, order = self._target.family, codes.argsort(kind="stable")
        present, starts = np.unique(codes[order], return_index=True)
        for code, places in zip(present.tolist(), np.split(order, starts[1:]), strict=True):
            own = scored.take(places)
            total: Any = family.evaluate(own.block, own.scores, self._target.baseline)
            total = self._totals[code] + total if code in self._totals else total
            if self._is_pooled:
                sides = ((each.members, each.others) for each in total.rankings)
                total = replace(total, rankings=tuple(Ranking(*map(self._pool, s)) for s in sides))
            self._totals[code] = total

    def report(self) -> list[dict[str, Any]]:
        return [
            self._grouping.headings[code] | brief(self._totals.pop(code).metrics(self._threshold))
            for code in sorted(self._totals)
        ]

    def _pool(self, scores: Scores) -> Scores:
        """The threshold is on an edge of the grid, so that only the AUC is approximate."""
        if sum(len(part) for part, _ in scores.parts) <= 2 * self._cells:
            return scores
        cut = 0.0 if self._threshold is None else float(logit(self._threshold))
        cut, step = cut if math.isfinite(cut) else 0.0, 2 * GRID_END / self._cells
        steps = np.floor((scores.values - cut).clip(-GRID_END, GRID_END) / step)
        cells, places = np.unique(steps, return_inverse=True)
        weights = np.bincount(places, scores.weights).astype(np.float64)
        return Scores([((cells + 0.5) * step + cut, weights)])


def brief(metrics: dict[str, Any]) -> dict[str, Any]:
    """Without the confusion matrices of many classes, which would dwarf all else."""
    if len(metrics.get("confusion_matrix", ())) <= MAX_MATRIX_CLASSES:
        return metrics
    kept = {name: value for name, value in metrics.items() if name != "confusion_matrix"}
    return kept | ({"baseline": brief(kept["baseline"])} if "baseline" in kept else {})
