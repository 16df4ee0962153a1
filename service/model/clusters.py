"""Clusters as users see them: what sets each apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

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
