"""A trained model, and the versioned JSON document that it is stored as."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from service.blocks import Floats
from service.errors import InvalidInputError, invalid_option
from service.families.family import Loss, Task, loss_for
from service.features.encoder import Encoder
from service.features.oddities import Inspector
from service.features.plan import Plan, own_fields, wanted_from_json
from service.model.attribution import Attribution
from service.model.clusters import Clusters
from service.model.target import Label, Target
from service.model.uncertainty import Inference, PredictionVariance
from service.notices import Notice
from service.table import ColumnSpec

FORMAT = 1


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
        if self.target is None:
            return "clustering"
        return "classification" if self.target.classes else "regression"

    @property
    def classes(self) -> Sequence[Label] | None:
        return (self.target.classes or None) if self.target else None

    @property
    def wanted(self) -> Sequence[ColumnSpec]:
        return self.plan.columns

    @cached_property
    def terms(self) -> list[str]:
        return [self.plan.terms[index].name for index in self.plan.order]

    @cached_property
    def loss(self) -> Loss:
        return loss_for(len(self.classes or ()))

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
    def inspector(self) -> Inspector:
        return Inspector(self.encoder)

    @cached_property
    def attribution(self) -> Attribution:
        return Attribution(self.plan, self.encoder.average(), self.coefficients)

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

    def to_document(self, arrays: bool = False) -> dict[str, Any]:
        scatter = self.scatter and own_fields(self.scatter)
        if scatter and scatter["root"] is not None:
            scatter["root"] = scatter["root"].tolist()
        return {
            "format": FORMAT,
            **own_fields(self),
            "plan": self.plan.to_json(),
            "target": self.target and asdict(self.target),
            "coefficients": _table(self.coefficients, arrays),
            "theta": _table(self.theta, arrays),
            "fit": asdict(self.fit),
            "warnings": [asdict(warning) for warning in self.warnings],
            "inference": own_fields(self.inference),
            "scatter": scatter,
            "clusters": self.clusters and own_fields(self.clusters),
        }

    @staticmethod
    def from_document(document: Mapping[str, Any]) -> "Model":
        if document["format"] != FORMAT:
            detail = f"The model has format {document['format']!r}; this release reads {FORMAT}."
            raise InvalidInputError("unknown_format", f"{detail} Upgrade Theta.")
        target, scatter = document["target"], document["scatter"]
        if scatter and scatter["root"] is not None:
            scatter = scatter | {"root": np.array(scatter["root"], dtype=np.float64)}
        return Model(
            plan=Plan.from_json(document["plan"]),
            target=target
            and Target(wanted_from_json(target["column"]), target["classes"], target["guess"]),
            coefficients=np.asarray(document["coefficients"], dtype=np.float64),
            theta=np.asarray(document["theta"], dtype=np.float64),
            fit=Fit(**document["fit"]),
            threshold=document["threshold"],
            metrics=document["metrics"],
            warnings=[Notice(**warning) for warning in document["warnings"]],
            inference=Inference(**document["inference"]),
            scatter=scatter and PredictionVariance(**scatter),
            curves=document["curves"],
            diagnosis=document["diagnosis"],
            clusters=document["clusters"] and Clusters(**document["clusters"]),
        )


def _table(values: Floats, as_array: bool) -> Any:
    return np.ascontiguousarray(values) if as_array else values.tolist()
