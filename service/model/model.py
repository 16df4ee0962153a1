"""A trained model."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from service.blocks import Floats
from service.errors import invalid_option
from service.families import Label, Task
from service.features.attribution import Attribution
from service.features.encoder import Encoder
from service.features.plan import Plan
from service.model.clusters import Clusters
from service.model.target import Target
from service.model.uncertainty import Inference, PredictionVariance
from service.notices import Notice
from service.table import ColumnSpec


@dataclass(frozen=True)
class Fit:
    """How the descent went."""

    solver: str
    learning_rate: float | None
    iterations: int
    converged: bool
    cost: float
    l2: float
    l1: float
    standardize: bool
    rows: int


@dataclass(frozen=True)
class Model:
    """Predictions come from `coefficients`, which are on the design's centred columns. `theta` is
    the same function in the user's units, where a large offset can cost it digits.
    """

    plan: Plan
    # None for clustering, where the highest score is that of the nearest centre.
    target: Target | None
    coefficients: Floats
    theta: Floats
    fit: Fit
    threshold: float | None = None
    metrics: Mapping[str, Any] = field(default_factory=dict)
    warnings: Sequence[Notice] = ()
    inference: Inference = field(default_factory=Inference)
    scatter: PredictionVariance | None = None
    # For two classes: the table by threshold, and the ROC and calibration curves.
    curves: Mapping[str, Any] | None = None
    diagnosis: Mapping[str, Any] | None = None
    clusters: Clusters | None = None

    @property
    def task(self) -> Task:
        return self.target.family.task if self.target else "clustering"

    @property
    def classes(self) -> Sequence[Label] | None:
        return (self.target.classes or None) if self.target else None

    @property
    def wanted(self) -> Sequence[ColumnSpec]:
        return self.plan.columns

    @property
    def terms(self) -> list[str]:
        """The names of the entries of θ."""
        return self.plan.names

    @cached_property
    def metric(self) -> Floats:
        return np.array(self.clusters.metric if self.clusters else ())

    @cached_property
    def centres(self) -> Floats:
        """Those of a clustering model, as rows of the design."""
        centres: Floats = self.coefficients / np.where(self.metric > 0, self.metric, np.inf)
        centres[:, self.plan.unknown_positions] = 0
        return centres

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.plan)

    @cached_property
    def attribution(self) -> Attribution:
        return Attribution(self.plan, self.coefficients)

    def threshold_for(self, asked: float | None) -> float | None:
        if asked is not None and self.threshold is None:
            raise invalid_option("The option threshold applies only to two classes. Leave it out.")
        return self.threshold if asked is None else asked

    def describe(self, arrays: bool = False) -> dict[str, Any]:
        """The fields that users see. With `arrays` θ stays one, in a quarter of the memory."""
        return {
            "task": self.task,
            "target": self.target.column.name if self.target else None,
            "features": [column.name for column in self.wanted],
            "terms": self.terms,
            "theta": _table(self.theta, arrays),
            "classes": self.classes,
            "threshold": self.threshold,
            "degree": self.plan.degree,
            **asdict(self.fit),
            **(
                {"clusters": self.clusters.descriptions, "evidence": self.clusters.evidence}
                if self.clusters
                else {}
            ),
            "metrics": self.metrics,
            "warnings": [asdict(warning) for warning in self.warnings],
        }


def _table(values: Floats, as_array: bool) -> Any:
    return np.ascontiguousarray(values) if as_array else values.tolist()
