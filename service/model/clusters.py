"""Clusters as users see them: centres in their own units, and what sets each apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from service.blocks import Floats
from service.descent.kmeans import Space
from service.features.plan import Plan

MOST_TRAITS = 5
MOST_WORDS = 10


@dataclass(frozen=True)
class Clusters:
    # A squared distance is Σ metricⱼ·xⱼ² − 2·score, over the design's columns.
    metric: Sequence[float]
    # For each cluster: its index, size, share, traits and words.
    descriptions: Sequence[Mapping[str, Any]]
    # The cost and silhouette of each k that was tried; empty if k was given.
    evidence: Sequence[Mapping[str, Any]]


class Centres:
    """Between rows of the design and rows of terms in the user's units."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.terms = [plan.terms[index] for index in plan.order]
        self.positions = [term.position for term in self.terms]
        self._origins, self._scales = np.zeros(plan.width), np.ones(plan.width)
        for position, quantity in enumerate(plan.quantities, 1):
            self._origins[position], self._scales[position] = quantity.centre, quantity.scale

    def report(self, centres: Floats) -> Floats:
        return np.ascontiguousarray((centres * self._scales + self._origins)[..., self.positions])

    def accept(self, reported: Floats) -> Floats:
        centres = np.zeros((len(reported), self.plan.width))
        centres[:, 0], centres[:, self.positions] = 1, reported
        return (centres - self._origins) / self._scales


def describe_clusters(
    view: Centres, space: Space, sums: Floats, evidence: Sequence[Mapping[str, Any]]
) -> Clusters:
    """`sums` has each cluster's sum of rows, whose first entry is its weight."""
    overall = sums.sum(axis=0) / sums[:, 0].sum()
    descriptions = []
    for index, total in enumerate(sums):
        size = float(total[0])
        mean = total / size if size else overall
        descriptions.append(
            {
                "cluster": index,
                "size": int(size) if size.is_integer() else size,
                "share": size / float(sums[:, 0].sum()),
                "traits": _traits(view, space, mean, overall),
                "words": _words(view.plan, mean - overall),
            }
        )
    return Clusters(space.metric.tolist(), descriptions, evidence)


def _traits(view: Centres, space: Space, mean: Floats, overall: Floats) -> list[dict[str, Any]]:
    """The numbers on which a cluster is farthest from the rest, and the levels it is rich in."""
    plan = view.plan
    gaps = (mean - overall) * np.sqrt(space.metric)
    gaps[: plan.dense_width] = np.abs(gaps[: plan.dense_width])
    gaps[plan.vocabulary_starts[0] :] = 0
    gaps = gaps[view.positions]
    own, usual = view.report(mean).tolist(), view.report(overall).tolist()
    return [
        {"term": view.terms[i].name, "mean": own[i], "overall": usual[i]}
        for i in np.argsort(-gaps)[:MOST_TRAITS].tolist()
        if gaps[i] > 0
    ]


def _words(plan: Plan, gaps: Floats) -> list[str]:
    words = plan.words
    gaps = gaps[plan.vocabulary_starts[0] :] * np.array([bool(word) for word in words])
    return [words[index] for index in np.argsort(-gaps)[:MOST_WORDS].tolist() if gaps[index] > 0]
