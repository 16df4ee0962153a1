"""Scores and comparisons, in the words of a page."""

from collections.abc import Mapping
from typing import Any

from service.pages import report
from service.pages.wording import figure, model_title
from service.store.records import ModelRecord

LOSSES = {"log_loss": "log loss", "half_squared_error": "half the squared error"}


def title(model: ModelRecord) -> str:
    return f"{model.name} v{model.version}" if model.name else model_title(model)


def metrics(measured: Mapping[str, Any]) -> list[report.Metric]:
    return report.metrics({"validation": None, "train": measured})


def measures(measured: Mapping[str, Any]) -> dict[str, str]:
    """The names of those that a page shows, by their keys."""
    shown = {metric.name for metric in metrics(measured)}
    return {key: name for key, name in report.METRICS.items() if name in shown}


def by_name(parts: Mapping[str, Any]) -> dict[str, str]:
    return {metric.name: metric.value for metric in report.metrics(parts)}


def compared(found: Mapping[str, Any], ours: ModelRecord, theirs: ModelRecord) -> str:
    loss = LOSSES.get(found["loss"], "half the deviance")
    rows, sure = f"these {found['rows']:,} rows", f"{found['confidence']:.0%} interval"
    gap, low, high = found["difference"], found["ci_low"], found["ci_high"]
    if found["better"] is None:
        return (
            f"On {rows}, neither {title(ours)} nor {title(theirs)} is clearly better. The error "
            f"({loss}) of the first, less that of the second, is {figure(gap)}, and its {sure} "
            f"from {figure(low)} to {figure(high)} includes 0."
        )
    winner, loser = (ours, theirs) if found["better"] == ours.id else (theirs, ours)
    least, most = sorted((abs(low), abs(high)))
    share = abs(gap) / max(found["model_loss"], found["against_loss"])
    return (
        f"On {rows}, {title(winner)} is better than {title(loser)}. Its error ({loss}) is lower by "
        f"{figure(abs(gap))}, or {figure(100 * share, 2)}%, with a {sure} from {figure(least)} to "
        f"{figure(most)}."
    )
