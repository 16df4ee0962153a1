"""What a model says of its own quality. These are plain dicts, so a new key is `NotRequired`."""

from typing import Annotated, Literal, NotRequired, TypedDict

from msgspec import Meta

from service.fields import Amount, Count, Figure, Name, Number, Prose, Real, Share
from service.remedies import Remedy

type Points[T] = Annotated[list[T], Meta(min_length=1, max_length=1000)]
Silhouette = Annotated[float, Meta(ge=-1 - 1e-9, le=1 + 1e-9)] | None


class Figures(TypedDict, total=False):
    """Each task has its own."""

    r2: Figure
    rmse: Figure
    mae: Figure
    deviance: Figure
    deviance_explained: Figure
    predicted_total: Figure
    actual_total: Figure
    log_loss: Figure
    auc: Share | None
    accuracy: Share
    precision: Share
    recall: Share
    f1: Share
    confusion_matrix: list[list[Number]]
    mean_squared_distance: Figure
    silhouette: Silhouette


FIGURES_BY_TASK = {
    "regression": {"r2", "rmse", "mae"},
    "classification": {"log_loss", "auc", "accuracy", "precision", "recall", "f1"}
    | {"confusion_matrix"},
    "clustering": {"mean_squared_distance", "silhouette"},
}


class Method(TypedDict, total=False):
    """How rows were held out."""

    folds: Count
    holdout: Share
    group: Name
    order: Name
    dataset: Name
    # Whether rows with equal features were kept on one side.
    together: bool


class Measurement(Figures, total=False):
    """A model's figures on some rows, and those of a `baseline` that knows no feature."""

    rows: Count
    baseline: Figures
    method: Method


class Metrics(TypedDict):
    train: Measurement
    validation: Measurement | None
    # On the latest rows of a dated table, after training on the others.
    forward: NotRequired[Measurement]


class AtThreshold(TypedDict):
    threshold: Share
    precision: Share
    recall: Share
    f1: Share
    accuracy: Share
    false_positives: Real
    false_negatives: Real


class Roc(TypedDict):
    false_positive_rate: Points[Share]
    true_positive_rate: Points[Share]


class Calibration(TypedDict):
    predicted: Points[Real]
    observed: Points[Share]
    rows: Points[Amount]


class Curves(TypedDict):
    """For two classes: the table by threshold, and the ROC and calibration curves."""

    measured_on: Literal["train", "validation"]
    thresholds: Points[AtThreshold]
    roc: Roc
    calibration: Calibration


class Losses(TypedDict):
    train: Figure
    validation: Figure
    baseline: Figure
    forward: NotRequired[Figure]


class LearningCurve(TypedDict):
    rows: Points[Annotated[int, Meta(ge=1, le=2**53)]]
    train: Points[Figure]
    validation: Points[Figure]


class Better(TypedDict):
    """Options that lower the held-out cost, and by what share."""

    options: dict[Name, Name | Number]
    gain: Share


class Diagnosis(TypedDict):
    """How well the model generalises, and what to try next."""

    verdict: Literal["suspect", "underfit", "overfit", "weak", "good"]
    advice: Prose
    remedies: NotRequired[list[Remedy]]
    better: Better | None
    cost: Losses
    learning_curve: LearningCurve
