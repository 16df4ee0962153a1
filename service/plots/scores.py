"""Kept scores over time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from service.errors import invalid_option
from service.notices import quoted
from service.plots.curves import LARGEST_COST, MAX_DOTS
from service.plots.sheet import MARKERS, MUTED, Sheet, colour

DAY_SECONDS = 86_400
MIN_MARGIN_SECONDS = 30


def over_time(scores: Sequence[Mapping[str, Any]], metric: str | None) -> Sheet:
    """A line for each version, the newest first."""
    latest = scores[-1]["metrics"]
    metric = metric or ("log_loss" if "log_loss" in latest else "rmse")
    known = [name for name, value in latest.items() if not isinstance(value, list | dict)]
    if metric not in known:
        raise invalid_option(f"There is no metric {metric!r}. Choose from {quoted(known, 12)}.")
    days = np.array([score["created_at"] for score in scores]) / DAY_SECONDS
    values = np.array([score["metrics"].get(metric) for score in scores], dtype=np.float64)
    values[np.abs(values) > LARGEST_COST] = np.nan
    versions = np.array([score["version"] or 0 for score in scores])
    seen = np.array([any(w["code"] == "trained_on_dataset" for w in s["warnings"]) for s in scores])

    last = "has no value" if np.isnan(values[-1]) else f"is {values[-1]:.4g}"
    hollow = "; a hollow dot is on rows that the model trained on" if seen.any() else ""
    sheet = Sheet("Scores over time", f"The latest {metric} {last}{hollow}")
    for group, version in enumerate(np.unique(versions)[::-1]):
        own, name = versions == version, f"version {version}" if version else None
        style: dict[str, Any] = {"color": colour(group), "marker": MARKERS[group % len(MARKERS)]}
        style["markersize"] = 6 if len(scores) <= MAX_DOTS else 3
        sheet.line(days[own & ~seen], values[own & ~seen], name=name, **style)
        sheet.line(days[own & seen], values[own & seen], linestyle="none", mfc="white", **style)
    if np.isnan(values).all():
        sheet.figure.text(0.545, 0.47, "No score has this metric.", ha="center", color=MUTED)
    margin = max(np.ptp(days) / 20, MIN_MARGIN_SECONDS / DAY_SECONDS)
    sheet.axes.set_xlim(days.min() - margin, days.max() + margin)
    sheet.label("scored at (UTC)", metric)
    locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    sheet.axes.xaxis.set_major_locator(locator)
    sheet.axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    return sheet
