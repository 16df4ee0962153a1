"""Clusters as users see them: centres in their own units, and what sets each apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from service.blocks import Floats
from service.features.plan import Plan

MAX_TRAITS = 5
MAX_WORDS = 10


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
