"""A job's options, and the combinations that cannot work.

An entry of `Options` is an option's only definition. The request's schema, the reading of forms,
the OpenAPI document and the refusal of an option in the wrong task all follow from it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypedDict, get_args

from msgspec import Meta

from service.errors import InvalidInputError, invalid_option, misused
from service.families import VALUE_FAMILIES, Label, Task
from service.notices import quoted
from service.remedies import Remedy, mention
from service.table import ColumnType

SUPERVISED: tuple[Task, ...] = ("regression", "classification")
REGRESSION: tuple[Task, ...] = ("regression",)
CLASSIFICATION: tuple[Task, ...] = ("classification",)
CLUSTERING: tuple[Task, ...] = ("clustering",)


def option(description: str, tasks: Sequence[Task] = get_args(Task), **limits: Any) -> Meta:
    """`limits` are msgspec's: `ge`, `gt`, `le`, `lt`, `min_length` and `max_length`."""
    return Meta(description=description, extra={"tasks": tasks}, **limits)


SolverName = Literal["auto", "gd", "sgd"]
FamilyName = Literal[
    "gaussian", "poisson", "negative_binomial", "gamma", "tweedie", "binomial", "multinomial"
]
Name = Annotated[str, Meta(min_length=1, max_length=1000)]
Probability = Annotated[float, Meta(ge=0, le=1)]
NonNegative = Annotated[float, Meta(ge=0, le=1e100)]
Strength = NonNegative | Literal["auto"] | None
ColumnTypes = Annotated[
    Mapping[str, ColumnType] | None, option('Types by column name, such as `{"rank": "category"}`.')
]


class Validation(TypedDict, total=False):
    folds: Annotated[int, option("Cross-validate on this many folds.", ge=2, le=100)]
    holdout: Annotated[float, option("Hold out this share of the rows.", gt=0, lt=1)]
    dataset: Annotated[Name, option("Validate on this dataset.")]
    group: Annotated[Name, option("A column whose equal values stay on the same side of a split.")]
    order: Annotated[Name, option("A column by which validation rows come after training rows.")]


class ErrorCosts(TypedDict):
    false_positive: NonNegative
    false_negative: NonNegative


class ThresholdAim(TypedDict, total=False):
    recall: Annotated[Probability, option("The best precision with at least this recall.")]
    precision: Annotated[Probability, option("The best recall with at least this precision.")]
    costs: Annotated[ErrorCosts, option("The least total cost of errors.")]


class Clustered(TypedDict):
    cluster: Annotated[Name, option("A column whose equal values mark rows that are related.")]


@dataclass(frozen=True)
class Options:
    """None means left out."""

    target: Annotated[Name | None, option("The column to predict.", SUPERVISED)] = None
    task: Annotated[Task | None, option("Default: told from the target.")] = None
    family: Annotated[
        FamilyName | None, option("The kind of target. Default: told from it.", SUPERVISED)
    ] = None
    power: Annotated[
        float | None, option("Tweedie's power. Default: 1.5.", REGRESSION, gt=1, lt=2)
    ] = None
    exposure: Annotated[
        Name | None, option("A column that multiplies the expected value.", REGRESSION)
    ] = None
    trials: Annotated[
        Name | None, option("The column that the target counts successes out of.", REGRESSION)
    ] = None
    features: Annotated[
        Sequence[str] | None, option("The columns to use. Default: all usable ones.")
    ] = None
    exclude: Annotated[Sequence[str] | None, option("Columns not to use.")] = None
    types: ColumnTypes = None
    reference: Annotated[
        Mapping[str, Label] | None,
        option("By column, the level that the others are compared with.", SUPERVISED),
    ] = None
    missing: Annotated[
        Literal["impute", "drop"], option("Fill missing cells (default), or drop their rows.")
    ] = "impute"
    degree: Annotated[
        int, option("Use products of numeric features up to this degree.", SUPERVISED, ge=1, le=20)
    ] = 1
    shape: Annotated[
        Literal["linear", "auto"],
        option("With `auto`, choose curves, pairs and the link from the data.", SUPERVISED),
    ] = "linear"
    curves: Annotated[
        Sequence[Name] | None,
        option("Columns that get a smooth curve.", SUPERVISED, max_length=200),
    ] = None
    pairs: Annotated[
        Sequence[Annotated[Sequence[Name], Meta(min_length=2, max_length=2)]] | None,
        option("Pairs of columns that act together.", SUPERVISED, max_length=100),
    ] = None
    monotone: Annotated[
        Mapping[str, Literal["up", "down"]] | None,
        option("By column, the only way that the prediction may move.", SUPERVISED, max_length=100),
    ] = None
    intercept: Annotated[bool, option("Fit an intercept. Default: true.", SUPERVISED)] = True
    standardize: Annotated[bool, option("Fit and penalise on scaled terms. Default: true.")] = True
    solver: Annotated[
        SolverName | None, option("Default: `gd` with a learning rate, else `auto`.")
    ] = None
    learning_rate: Annotated[float | None, option("α. Default: chosen.", SUPERVISED, gt=0)] = None
    iterations: Annotated[int | None, option("The most steps to take.", ge=1, le=10**7)] = None
    tolerance: Annotated[float | None, option("Converge at this scaled gradient.", ge=0)] = None
    batch_size: Annotated[
        int | None, option("The rows in each step of `sgd`.", SUPERVISED, ge=1, le=2**31 - 1)
    ] = None
    initial_theta: Annotated[
        Sequence[float | Sequence[float]] | None, option("The start, in θ's own units.")
    ] = None
    l1: Annotated[Strength, option("λ of the lasso penalty, or `auto`.", SUPERVISED)] = None
    l2: Annotated[Strength, option("λ of the ridge penalty, or `auto`.", SUPERVISED)] = None
    positive: Annotated[
        Label | None, option("The label whose probability is modelled.", CLASSIFICATION)
    ] = None
    threshold: Annotated[
        Probability | Literal["f1"] | Annotated[ThresholdAim, Meta(max_length=1)] | None,
        option("The model's threshold (default: 0.5), or an aim to choose it by.", CLASSIFICATION),
    ] = None
    weights: Annotated[Name | None, option("A column of row weights, of any scale.")] = None
    counts: Annotated[Name | None, option("A column of how many rows each row stands for.")] = None
    class_weight: Annotated[
        Literal["balanced"] | None, option("Give each class the same total weight.", CLASSIFICATION)
    ] = None
    validation: Annotated[Literal["none"] | Validation | None, option("How to validate.")] = None
    errors: Annotated[
        Literal["classical", "robust"] | Clustered | None,
        option(
            "The kind of standard errors. Default: clustered by validation's group.", SUPERVISED
        ),
    ] = None
    clusters: Annotated[
        int | None, option("The number of clusters. Default: chosen.", CLUSTERING, ge=2, le=200)
    ] = None
    seed: Annotated[int, option("Seeds every random choice.", ge=0, le=2**32 - 1)] = 0

    @property
    def chosen_solver(self) -> SolverName:
        return self.solver or ("auto" if self.learning_rate is None else "gd")

    @property
    def split(self) -> Mapping[str, Any]:
        return self.validation if isinstance(self.validation, Mapping) else {}

    @property
    def cluster(self) -> str | None:
        """The column by which standard errors are clustered."""
        if isinstance(self.errors, Mapping):
            return self.errors["cluster"]
        return None if self.errors else self.split.get("group")

    @property
    def has_shapes(self) -> bool:
        return self.shape == "auto" or bool(self.curves or self.pairs or self.monotone)

    @property
    def allows_shapes(self) -> bool:
        return not self.given().keys() & self._foreign_to_shapes

    @property
    def _foreign_to_shapes(self) -> list[str]:
        names = ["degree", "intercept", "standardize", "l1", "l2", "errors", "learning_rate"]
        names += ["initial_theta", "iterations", "tolerance"]
        return names if self.solver == "auto" else [*names, "solver"]

    @property
    def may_choose_link(self) -> bool:
        return self.shape == "auto" and self.family is None

    def given(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        return {
            name: value for name, value in vars(self).items() if value != getattr(Options, name)
        }

    def check_combinations(self) -> None:
        if self.task == "clustering":
            self.check_task("clustering")
            if self.validation != "none":
                self.refuse(["validation"], "clustering")
            if self.solver != "auto":
                self.refuse(["solver"], "clustering")
        else:
            self.refuse(_foreign_to(SUPERVISED), "a task other than 'clustering'")
            self._check_family()
            self._check_shapes()
            self._check_descent()
            self._check_validation()
            self._check_errors()

    def check_task(self, task: Task) -> None:
        self.refuse(_foreign_to([task]), task)

    def _check_family(self) -> None:
        for name in ("exposure", "trials"):
            takers = [family for family, kind in VALUE_FAMILIES.items() if kind.denominator == name]
            if getattr(self, name) is not None and self.family not in takers:
                need = f"one of {quoted(takers)}" if len(takers) > 1 else repr(takers[0])
                raise _needs_family(name, need)
        if self.power is not None and self.family != "tweedie":
            raise _needs_family("power", "'tweedie'")

    def _check_shapes(self) -> None:
        if self.has_shapes:
            self.refuse(
                self._foreign_to_shapes, "curves and pairs, which set their own penalties and steps"
            )

    def _check_descent(self) -> None:
        solver = self.chosen_solver
        if solver == "auto":
            self.refuse(["learning_rate"], "solver 'auto', which finds its own step lengths")
        elif self.l1:
            fix = Remedy("Use solver 'auto'", "solver", ["auto"])
            raise invalid_option(f"Solver {solver!r} cannot reach l1's exact zeros. {fix}.", fix)
        elif self.l2 == "auto":
            detail = f"l2 'auto' needs solver 'auto'. With {solver!r}, give l2 as a number."
            raise invalid_option(detail, mention("l2", "{}"))
        if solver != "sgd":
            self.refuse(["batch_size"], f"solver {solver!r}, only to 'sgd'")

    def _check_errors(self) -> None:
        for name in ("l1", "l2", "class_weight") if self.errors else ():
            if getattr(self, name):
                raise misused(
                    "errors",
                    f"cannot work with {name}, which biases θ on purpose and "
                    "leaves no standard errors. Leave one of them out.",
                    mention(name, "{}"),
                )

    def _check_validation(self) -> None:
        if "auto" in (self.l1, self.l2) and self.validation == "none":
            raise invalid_option(
                "A penalty of 'auto' is chosen by validation, which is 'none' here.",
                mention("validation", "{}"),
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
                raise misused(name, f"does not apply to {case}. Leave it out.")


def _needs_family(name: str, need: str) -> InvalidInputError:
    return misused(name, f"needs family to be {need}.", mention("family", "{}"))


def _foreign_to(tasks: Sequence[Task]) -> list[str]:
    """The options that apply to none of these tasks."""
    entries = {name: hint.__metadata__[-1] for name, hint in Options.__annotations__.items()}
    return [name for name, entry in entries.items() if set(tasks).isdisjoint(entry.extra["tasks"])]
