"""What a model's page shows: its metrics beside a guess's, its coefficients and its plots."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode

from service.evaluation.effects import ranked
from service.evaluation.operating_point import operating_point
from service.model import Model
from service.model.importance import estimate
from service.model.parts import label_of
from service.pages import terms
from service.pages.wording import figure
from service.plots import Subject, obstacle
from service.table.cells.dates import spell_date

MAX_EFFECTS = 3
NARROW = 1e-7
METRICS = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "log_loss": "Log loss",
    "deviance_explained": "Deviance explained",
    "deviance": "Mean deviance",
    "predicted_total": "Predicted total",
    "actual_total": "Actual total",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "silhouette": "Silhouette",
    "mean_squared_distance": "Mean squared distance",
}
UNBOUNDED = ("rmse", "mae", "deviance", "predicted_total", "actual_total", "mean_squared_distance")
PLOTS = {
    "clusters": "The rows in their clusters",
    "boundary": "The decision boundary",
    "roc": "The ROC curve",
    "fit": "The fit over the rows",
    "residuals": "Residuals against predictions",
    "calibration": "Predicted probabilities against observed shares",
    "learning-curve": "The learning curve",
    "cost": "The cost by iteration",
    "surface": "Contours of the cost, with the descent's path",
    "surface-3d": "The cost as a surface",
}
# A plot leads the page if it can show all of the model's columns. Otherwise importance does.
LEADING = {"clusters": math.inf, "boundary": 2, "fit": 1}
OF_DESCENT = ("cost", "surface", "surface-3d")


class Metric(NamedTuple):
    """`value` is on held-out rows where there were any, and only then is `train` given too."""

    name: str
    value: str
    baseline: str | None
    train: str | None
    # On a dated table's latest rows.
    forward: str | None


class Standing(NamedTuple):
    """How well the model does, with two classes at the nearest `threshold` that was measured."""

    tiles: list[Metric]
    measured: Mapping[str, Any]
    threshold: float | None


def of(subject: Subject) -> dict[str, Any]:
    model = subject.model
    obstacles = {kind: obstacle(subject, kind) for kind in PLOTS}
    if model.classes and len(model.plan.numbers.varying) == 1:
        del obstacles["fit"]  # Along one column, it is the same picture as the boundary.
    lost = [kind for kind, why in obstacles.items() if why and why.code == "no_training_rows"]
    kinds = [kind for kind, why in obstacles.items() if why is None]
    leading = [kind for kind in kinds if len(model.plan.columns) <= LEADING.get(kind, 0)]
    return {
        **terms.tables(model),
        "model": model,
        "effects": _effects(model) if model.target else [],
        "leading_plots": {kind: PLOTS[kind] for kind in leading},
        "plots": {kind: PLOTS[kind] for kind in kinds if kind not in (*leading, *OF_DESCENT)},
        "descent_plots": {kind: PLOTS[kind] for kind in kinds if kind in OF_DESCENT},
        "absence": subject.absence if lost else None,
    }


def _effects(model: Model) -> list[tuple[str, str]]:
    effects = []
    for part, _ in [each for each in ranked(model) if each[0].kind != "product"][:MAX_EFFECTS]:
        piece = max(part.pieces, key=lambda piece: estimate(model, piece))
        query = urlencode(dict(zip("xy", map(label_of, piece.sources), strict=False)))
        effects.append((part.name, query))
    return effects


def standing(model: Model, threshold: float | None) -> Standing:
    """`model` has the threshold that it was trained with."""
    measured, tiles = model.metrics["validation"] or model.metrics["train"], metrics(model.metrics)
    if not model.curves or threshold is None:
        return Standing(tiles, measured, None)
    point = operating_point(model, threshold)
    if point["threshold"] != model.threshold:
        moved = {METRICS[key]: _written(key, point) for key in point.keys() & METRICS.keys()}
        tiles = [
            Metric(tile.name, value, None, None, None) if (value := moved.get(tile.name)) else tile
            for tile in tiles
        ]
    return Standing(tiles, {**measured, **point}, point["threshold"])


def metrics(parts: Mapping[str, Any]) -> list[Metric]:
    shown = parts["validation"] or parts["train"]
    baseline, train = shown.get("baseline", {}), parts["train"] if parts["validation"] else {}
    # For least squares, the deviance is only the square of the RMSE.
    hidden = ("r2", "mae") if "deviance_explained" in shown else ("deviance",)
    baseline = {key: value for key, value in baseline.items() if key != "actual_total"}
    others = baseline, train, parts.get("forward", {})
    return [
        Metric(name, _written(key, shown) or "–", *(_written(key, each) for each in others))
        for key, name in METRICS.items()
        if key in shown and key not in hidden
    ]


def _written(key: str, figures: Mapping[str, Any]) -> str | None:
    if (value := figures.get(key)) is None:
        return None
    return figure(value) if key in UNBOUNDED or abs(value) > 1 else f"{value:z.3f}"


def trait_value(model: Model, term: str, mean: float) -> str:
    """A cluster's mean of a term. That of a date is in days."""
    is_date = any(each.is_date and each.column == term for each in model.plan.numbers.quantities)
    return spell_date(mean // 1) if is_date else figure(mean)


def is_wide(ends: Sequence[float]) -> bool:
    """Whether an interval is more than the rounding of an exact fit."""
    low, high = ends
    return high - low > NARROW * max(abs(low), abs(high))


def headline(outline: Mapping[str, Any]) -> Metric:
    return metrics(outline["metrics"])[0]
