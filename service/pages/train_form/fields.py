"""Each option as the pages name it. A dot in a field's name reaches into an option's object."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from service.errors import InvalidInputError

# No column's key is this, since keys are percent-encoded.
CLUSTERS = "*"
PREDICTING = f"target!={CLUSTERS}"
CHOSEN = "chosen for you"

Kind = Literal["text", "number", "choice", "flag", "column", "number column", "dataset"]


class FieldError(InvalidInputError):
    def __init__(self, name: str, detail: str) -> None:
        super().__init__("invalid_option", detail)
        self.field = name


@dataclass(frozen=True)
class Field:
    """`blank` is what an empty field means, and `when` the answers under which it applies."""

    name: str
    label: str
    kind: Kind
    blank: str
    when: str = PREDICTING
    hint: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)


def _choice(
    name: str, label: str, blank: str, choices: dict[str, str], when: str = PREDICTING
) -> Field:
    return Field(name, label, "choice", blank, when, choices=choices)


def _part(name: str, label: str, kind: Kind = "number", example: str = "Choose…") -> Field:
    """The value that goes with one answer of a list."""
    option, answer, *_ = name.split(".")
    return Field(name, label, kind, example, f"{PREDICTING} {option}={answer}")


FAMILIES = {
    "gaussian": "any number (Gaussian)",
    "poisson": "counts (Poisson)",
    "negative_binomial": "counts that vary widely (negative binomial)",
    "gamma": "amounts above 0 (gamma)",
    "tweedie": "amounts with zeros (Tweedie)",
    "binomial": "yes or no, or successes out of trials (binomial)",
    "multinomial": "one of several classes (multinomial)",
}
SPLITS = {
    "folds": "on each of several parts in turn",
    "holdout": "on a share of the rows",
    "dataset": "on another dataset",
    "none": "not at all",
}
AIMS = {
    "fixed": "a probability that I give",
    "f1": "the best balance of misses and false alarms (F1)",
    "recall": "catch a share of the cases (recall)",
    "precision": "be right in a share of the alarms (precision)",
    "costs": "the least cost of mistakes",
}
ERRORS = {"classical": "classical", "robust": "robust", "cluster": "clustered by a column"}
SOLVERS = {"auto": "automatic", "gd": "gradient descent", "sgd": "mini-batch descent"}
TASKS = {"regression": "a number", "classification": "a class"}
SPLITTING = f"{PREDICTING} validation!=none,dataset"

FIRST = [
    Field("name", "Model's name", "text", "optional", "", "A used name gets a new version."),
    _choice("shape", "Shape", "straight lines", {"auto": "find curves and pairs"}),
    Field("clusters", "Number of clusters", "number", CHOSEN, f"target={CLUSTERS}"),
]
SECTIONS = {
    "What is predicted": [
        Field(
            "family",
            "Kind of values",
            "choice",
            "told from the column",
            hint="Counts and amounts can have an exposure, and successes their trials.",
            choices=FAMILIES,
        ),
        Field(
            "exposure",
            "Exposure",
            "number column",
            "none",
            f"{PREDICTING} family=poisson,negative_binomial,gamma,tweedie",
            "What each row was counted over, such as years insured.",
        ),
        Field("trials", "Trials", "number column", "none", f"{PREDICTING} family=binomial"),
        Field("power", "Tweedie power", "number", "1.5", f"{PREDICTING} family=tweedie"),
        _choice("task", "Treat it as", "told from the column", TASKS),
    ],
    "Yes-or-no decisions": [
        Field("positive", "Value that counts as yes", "text", CHOSEN),
        _choice("threshold", "Threshold", "a probability of 0.5", AIMS),
        _part("threshold.fixed", "Say yes from a probability of", example="such as 0.3"),
        _part("threshold.recall", "Least recall", example="such as 0.9"),
        _part("threshold.precision", "Least precision", example="such as 0.8"),
        _part("threshold.costs.false_positive", "Cost of a false alarm", example="such as 1"),
        _part("threshold.costs.false_negative", "Cost of a miss", example="such as 5"),
        _choice("class_weight", "Rare classes", "count as they are", {"balanced": "count equally"}),
    ],
    "Rows": [
        _choice("missing", "Empty cells", "fill them in", {"drop": "leave their rows out"}, ""),
        Field("weights", "Row weights", "number column", "none", "", "How much a row matters."),
        Field("counts", "Row counts", "number column", "none", "", "How many a row stands for."),
    ],
    "Testing on unseen rows": [
        _choice("validation", "Test the model", CHOSEN, SPLITS),
        _part("validation.folds", "Number of parts", example="such as 5"),
        _part("validation.holdout", "Share held out", example="such as 0.2"),
        _part("validation.dataset", "Dataset to test on", "dataset"),
        Field(
            "validation.group",
            "Keep rows together by",
            "column",
            "nothing",
            SPLITTING,
            "Such as a customer with several rows.",
        ),
        Field("validation.order", "Test on the latest rows by", "column", "nothing", SPLITTING),
        _choice("errors", "Standard errors", CHOSEN, ERRORS),
        _part("errors.cluster", "Cluster the errors by", "column"),
    ],
    "Flexibility": [
        Field("degree", "Degree", "number", "1", hint="2 adds squares and products."),
        Field("l2", "Ridge penalty (l2)", "number", CHOSEN, hint="A number, or auto."),
        Field("l1", "Lasso penalty (l1)", "number", "0", hint="A number, or auto."),
        Field("intercept", "Intercept", "flag", "yes", choices={"false": "no"}),
    ],
    "Fitting": [
        _choice("solver", "Solver", CHOSEN, SOLVERS),
        Field("learning_rate", "Learning rate", "number", CHOSEN),
        Field("batch_size", "Rows in a batch", "number", CHOSEN, f"{PREDICTING} solver=sgd"),
        Field("iterations", "Most iterations", "number", "until converged", ""),
        Field("tolerance", "Tolerance", "number", CHOSEN, ""),
        Field("standardize", "Scale the columns", "flag", "yes", "", choices={"false": "no"}),
        Field("seed", "Random seed", "number", "0", ""),
    ],
}
TARGET = Field("target", "Column to predict", "column", "Choose…", "")
FIELDS = {each.name: each for group in ([TARGET], FIRST, *SECTIONS.values()) for each in group}
# The options that the table of columns and the list of pairs stand for.
BY_COLUMN = {
    "features": "Learns from",
    "exclude": "Left out",
    "types": "Types",
    "curves": "Curves",
    "monotone": "Only moves one way with",
    "pairs": "Pairs",
    "reference": "Compared with",
}
# For these lists, an answer is either the option's value or the key of its object.
LISTS_WITH_PARTS = ("threshold", "validation", "errors")


def flattened(options: Mapping[str, object]) -> dict[str, object]:
    """By field, for the options that have one. A list with parts has its answer too."""
    flat: dict[str, object] = {}
    for name, value in options.items():
        if name == "threshold" and isinstance(value, int | float):
            value = {"fixed": value}
        if name in LISTS_WITH_PARTS and isinstance(value, Mapping):
            for answer in value.keys() & FIELDS[name].choices.keys():
                flat[name] = answer
            flat |= _leaves(name, value)
        elif name in FIELDS:
            flat[name] = value
    return flat


def _leaves(path: str, value: object) -> dict[str, object]:
    if not isinstance(value, Mapping):
        return {path: value} if path in FIELDS else {}
    inner = (_leaves(f"{path}.{key}", each) for key, each in value.items())
    return {name: leaf for leaves in inner for name, leaf in leaves.items()}


def without_field(options: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in options.items() if name not in FIELDS | BY_COLUMN}


def spelled(value: object) -> str:
    """With every digit, so that a field gives back the number that it was filled with."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
