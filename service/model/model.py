"""A trained model. Its fields are its document's, so a new one needs a default."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import orjson
from msgspec import Meta, Struct, structs

from service.blocks import Floats
from service.errors import misused
from service.families import Label, Task
from service.features.attribution import Attribution
from service.features.encoder import Encoder
from service.features.plan import Plan
from service.fields import Amount, Count, Figure, Name
from service.model.clusters import Clusters
from service.model.denominator import Denominator
from service.model.intervals import PredictionVariance, ProbabilityVariance
from service.model.parts import Grid, Part, grids_of, parts_of
from service.model.profile import Layout, Profile
from service.model.target import Target
from service.model.uncertainty import Inference, Statistics
from service.notices import Notice
from service.table import ColumnSpec

if TYPE_CHECKING:
    # Their keys are often computed, which mypy cannot follow.
    Curves = Mapping[str, Any]
    Diagnosis = Mapping[str, Any]
    Metrics = Mapping[str, Any]
else:
    from service.model.reports import Curves, Diagnosis, Metrics

MAX_THETA = 2_000_000
NAMES_AT_ONCE = 2**14
Strength = Annotated[int, Meta(ge=0, le=2**63 - 1)] | Annotated[float, Meta(ge=0)]


class Fit(Struct, frozen=True, forbid_unknown_fields=True):
    """How the descent went."""

    solver: Name
    learning_rate: Strength | None
    iterations: Count
    converged: bool
    cost: Figure
    l2: Strength
    l1: Strength
    standardize: bool
    rows: Annotated[int, Meta(ge=1, le=2**53)]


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
    metrics: Metrics
    threshold: Annotated[float, Meta(ge=0, le=1)] | None = None
    warnings: Sequence[Notice] = ()
    inference: Inference = field(default_factory=Inference)
    scatter: PredictionVariance | None = None
    curves: Curves | None = None
    diagnosis: Diagnosis | None = None
    clusters: Clusters | None = None
    # Whether the target is a number that was never below 0 in training.
    nonnegative: bool = False
    # The encoding that the upload named, for prediction files that are not Unicode.
    encoding: Annotated[str, Meta(min_length=1, max_length=100)] | None = None
    # The job's options that differ from their defaults.
    options: Mapping[str, Any] | None = None
    # The negative binomial's α, or Pearson's estimate.
    dispersion: Amount | None = None
    statistics: Statistics | None = None
    probability_variance: ProbabilityVariance | None = None
    # Of each of the `parts`; empty if it was not measured.
    importance: Sequence[Amount] = ()
    # For telling drift. A model from 0.1.0 has none.
    profile: Profile | None = None

    @property
    def task(self) -> Task:
        return self.target.family.task if self.target else "clustering"

    @property
    def classes(self) -> Sequence[Label] | None:
        return (self.target.classes or None) if self.target else None

    @property
    def exposure(self) -> Denominator | None:
        return self.target.exposure if self.target else None

    @cached_property
    def wanted(self) -> Sequence[ColumnSpec]:
        """The columns that a prediction needs: the features, and last any exposure."""
        columns, per = self.plan.columns, self.exposure
        return [*columns, per.column] if per and per.column not in columns else columns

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

    @cached_property
    def parts(self) -> list[Part]:
        return parts_of(self.plan)

    @cached_property
    def grids(self) -> list[Grid]:
        """Its curves and pairs."""
        return list(grids_of(self.plan))

    def layout(self, positions: Sequence[int]) -> Layout:
        """That of a profile which counts these positions."""
        outputs = len(np.atleast_2d(self.coefficients))
        return Layout(self.plan, self.wanted, outputs, np.array(positions, dtype=np.intp))

    def threshold_for(self, asked: float | None) -> float | None:
        if asked is not None and self.threshold is None:
            raise misused("threshold", "applies only to two classes. Leave it out.")
        return self.threshold if asked is None else asked

    def outline(self) -> dict[str, Any]:
        """The fields that users see in a list of models."""
        shapes = [[axis.label for axis in grid.axes] for grid in self.grids]
        return {
            "task": self.task,
            "target": self.target.column.name if self.target else None,
            "family": self.target.family.name if self.target else None,
            **(
                {per.role: per.column.name}
                if (per := self.target and self.target.denominator)
                else {}
            ),
            "features": [column.name for column in self.plan.columns],
            "classes": self.classes,
            "threshold": self.threshold,
            "degree": self.plan.degree,
            "shape": "auto" if (self.options or {}).get("shape") == "auto" else "linear",
            "curves": [labels[0] for labels in shapes if len(labels) == 1],
            "pairs": [labels for labels in shapes if len(labels) == 2],
            **structs.asdict(self.fit),
            **({} if self.dispersion is None else {"dispersion": self.dispersion}),
            **({"evidence": self.clusters.evidence} if self.clusters else {}),
            "metrics": self.metrics,
            "warnings": [asdict(warning) for warning in self.warnings],
        }

    def describe(self, arrays: bool = False) -> dict[str, Any]:
        """With the bulky fields too. With `arrays` they are for orjson, in far less memory."""
        terms = self._terms_as_json() if arrays else self.terms
        theta = np.ascontiguousarray(self.theta) if arrays else self.theta.tolist()
        clusters = {"clusters": self.clusters.descriptions} if self.clusters else {}
        # What the model is comes before how it was fitted.
        heading = dict.fromkeys(("task", "target", "family", "features"))
        bulky = {"terms": terms, "theta": theta}
        return heading | bulky | self.outline() | {"options": self.options} | clusters

    def _terms_as_json(self) -> orjson.Fragment:
        """Never all as Python's strings at once, since there may be millions."""
        names, start = np.empty(self.plan.size, np.dtypes.StringDType()), 0
        for term in self.plan.terms:
            names[start : start + len(term.entries)] = term.names()
            start += len(term.entries)
        parts = np.array_split(self.plan.order, 1 + len(names) // NAMES_AT_ONCE)
        pieces = [orjson.dumps(names[part].tolist())[1:-1] for part in parts]
        del names
        pieces[0] = b"[" + pieces[0]
        pieces[-1] += b"]"
        return orjson.Fragment(b",".join(pieces))
