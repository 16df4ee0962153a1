"""A job's options as the user gave them, and the combinations that cannot work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from service.errors import invalid_option
from service.families.family import Task
from service.model.target import Label
from service.table import ColumnType

SolverName = Literal["auto", "gd", "sgd"]
Strength = float | Literal["auto"] | None

SUPERVISED = (
    "target",
    "degree",
    "intercept",
    "learning_rate",
    "batch_size",
    "l2",
    "l1",
    "positive",
    "threshold",
    "class_weight",
)


@dataclass(frozen=True)
class Options:
    """None means left out."""

    target: str | None = None
    task: Task | None = None
    features: Sequence[str] | None = None
    exclude: Sequence[str] | None = None
    types: Mapping[str, ColumnType] | None = None
    missing: Literal["impute", "drop"] = "impute"
    degree: int = 1
    intercept: bool = True
    standardize: bool = True
    solver: SolverName | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    iterations: int | None = None
    tolerance: float | None = None
    initial_theta: Sequence[Any] | None = None
    l2: Strength = None
    l1: Strength = None
    positive: Label | None = None
    threshold: float | str | Mapping[str, Any] | None = None
    weights: str | None = None
    class_weight: Literal["balanced"] | None = None
    validation: Literal["none"] | Mapping[str, Any] | None = None
    clusters: int | None = None
    seed: int = 0

    @property
    def chosen_solver(self) -> SolverName:
        return self.solver or ("auto" if self.learning_rate is None else "gd")

    @property
    def split(self) -> Mapping[str, Any]:
        return self.validation if isinstance(self.validation, Mapping) else {}

    def check_combinations(self) -> None:
        if self.task == "clustering":
            self.refuse(SUPERVISED, "clustering")
            self.refuse(["validation"] * (self.validation != "none"), "clustering")
            self.refuse(["solver"] * (self.solver != "auto"), "clustering")
        else:
            self.refuse(["clusters"], "a task other than 'clustering'")
            self._check_descent()
            self._check_validation()

    def _check_descent(self) -> None:
        solver = self.chosen_solver
        if solver == "auto":
            self.refuse(["learning_rate"], "solver 'auto', which finds its own step lengths")
        elif self.l1:
            raise invalid_option(
                f"SolverName {solver!r} cannot reach l1's exact zeros. Use solver 'auto'."
            )
        elif self.l2 == "auto":
            raise invalid_option(
                f"l2 'auto' needs solver 'auto'. With {solver!r}, give l2 as a number."
            )
        if solver != "sgd":
            self.refuse(["batch_size"], f"solver {solver!r}, only to 'sgd'")

    def _check_validation(self) -> None:
        if "auto" in (self.l1, self.l2) and self.validation == "none":
            raise invalid_option(
                "A penalty of 'auto' is chosen by validation, which is 'none' here."
            )
        if "dataset" in self.split and len(self.split) > 1:
            raise invalid_option(
                "A validation dataset cannot be combined with other validation options."
            )
        for first, second in (("folds", "holdout"), ("group", "order")):
            if first in self.split and second in self.split:
                raise invalid_option(f"Give validation either {first} or {second}, not both.")

    def refuse(self, names: Sequence[str], case: str) -> None:
        for name in names:
            if getattr(self, name) != getattr(Options, name):
                raise invalid_option(f"The option {name} does not apply to {case}. Leave it out.")
