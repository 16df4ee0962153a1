"""Plots of figures that were stored at training time, and so need no rows."""

from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from service.blocks import Floats
from service.evaluation.operating_point import operating_point
from service.model import Model
from service.plots.fit import threshold_of
from service.plots.sheet import BLUE, INK, MUTED, ORANGE, Sheet, compact
from service.plots.subject import Choices, Costs, Subject

# Costs that span this ratio get a logarithmic axis.
WIDE_RATIO = 30
# An axis has to leave room beyond its values.
LARGEST_COST = 1e200
MAX_DOTS = 40
UNIT_RANGE = (-0.02, 1.02)


def model_cost(subject: Subject, _: Choices) -> Sheet:
    assert subject.costs is not None
    fit = subject.model.fit
    rate = f" at a learning rate of {fit.learning_rate:g}" if fit.learning_rate else ""
    return cost(subject.costs, f"{'Converged' if fit.converged else 'Not converged'}{rate}")


def cost(costs: Costs, remark: str) -> Sheet:
    steps, values = (np.array(costs[name], dtype=np.float64) for name in ("iteration", "cost"))
    steps, values = steps[values < LARGEST_COST], values[values < LARGEST_COST]
    if len(values):
        remark += f": J = {values[-1]:.6g} at iteration {steps[-1]:,.0f}"
    sheet = Sheet("Cost by iteration", remark)
    style: dict[str, Any] = {"color": ORANGE} if len(values) and values[-1] > values[0] else {}
    sheet.line(steps, values, marker="o" if len(steps) <= MAX_DOTS else "", markersize=4, **style)
    sheet.axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    sheet.label("iteration", _scale_costs(sheet, values))
    if not len(values):
        sheet.axes.set(xticks=[], yticks=[])
        sheet.figure.text(0.545, 0.47, "No cost has been recorded.", ha="center", color=MUTED)
    return sheet


def learning_curve(subject: Subject, _: Choices) -> Sheet:
    diagnosis = subject.model.diagnosis
    assert diagnosis is not None
    curve, guess = diagnosis["learning_curve"], diagnosis["cost"]["baseline"]
    rows = curve["rows"]
    train, held_out = (np.array(curve[name], dtype=np.float64) for name in ("train", "validation"))
    sheet = Sheet("Learning curve", f"The cost as training rows are added: {diagnosis['verdict']}")
    sheet.line(rows, train, name="training rows", marker="o", markersize=5)
    sheet.line(rows, held_out, name="held-out rows", marker="^", color=ORANGE)
    sheet.guide([rows[0], rows[-1]], [guess, guess], name="a guess")
    sheet.axes.set_xscale("log")
    sheet.axes.set_xticks(rows, [f"{count:,}" for count in rows])
    sheet.axes.xaxis.set_minor_formatter(NullFormatter())
    # On the first few rows the costs can be wild, and may leave the picture: its end tells most.
    ends = np.array([guess, train[-1], held_out[-1]], dtype=np.float64)
    ends = ends[ends < LARGEST_COST]
    sheet.label("rows trained on", _scale_costs(sheet, ends))
    if sheet.axes.get_yscale() == "log":
        highest = held_out[held_out < LARGEST_COST].max(initial=ends.max())
        sheet.axes.set_ylim(sheet.axes.get_ylim()[0] / 5, 2 * highest)
    elif ends.any():
        sheet.axes.set_ylim(0, min(sheet.axes.get_ylim()[1], 2 * ends.max()))
    return sheet


def roc(subject: Subject, choices: Choices) -> Sheet:
    model = subject.model
    curve, metrics, rows = _stored(model, "roc")
    area = "" if metrics["auc"] is None else f"AUC {metrics['auc']:.3f} "
    sheet = Sheet("ROC curve", f"{area}for “{_positive(model)}”, on {rows}")
    false, true = curve["false_positive_rate"], curve["true_positive_rate"]
    sheet.axes.fill_between(false, true, color=BLUE, alpha=0.08, linewidth=0)
    sheet.line(false, true, name="the model")
    sheet.guide([0, 1], [0, 1], name="a guess")
    point = operating_point(model, threshold_of(model, choices) or 0)
    counts = np.array(point["confusion_matrix"], dtype=np.float64)
    here = counts[:, 1] / counts.sum(axis=1)
    name = f"threshold {point['threshold']:.3g}"
    sheet.line(here[:1], here[1:], name=name, color=INK, marker="o", linestyle="none")
    sheet.axes.set(xlim=UNIT_RANGE, ylim=UNIT_RANGE)
    sheet.label("false positive rate", "true positive rate")
    return sheet


def calibration(subject: Subject, _: Choices) -> Sheet:
    curve, __, rows = _stored(subject.model, "calibration")
    sheet = Sheet("Calibration", f"On {rows}; a larger dot stands for more of them")
    sheet.line(curve["predicted"], curve["observed"], name="the model")
    sheet.guide([0, 1], [0, 1], name="perfect")
    sizes = 15 + 150 * np.array(curve["rows"]) / max(curve["rows"])
    sheet.axes.scatter(
        curve["predicted"], curve["observed"], sizes, BLUE, edgecolors="white", zorder=3
    )
    sheet.axes.set(xlim=UNIT_RANGE, ylim=UNIT_RANGE)
    sheet.label(f"predicted probability of “{_positive(subject.model)}”", "observed share")
    return sheet


def _stored(model: Model, name: str) -> tuple[Any, Any, str]:
    """A curve, the metrics of the rows that it was measured on, and what those rows are."""
    assert model.curves is not None
    part = model.curves["measured_on"]
    metrics = model.metrics[part]
    rows = f"{metrics['rows']:,} {'training' if part == 'train' else 'held-out'} rows"
    return model.curves[name], metrics, rows


def _positive(model: Model) -> object:
    return (model.classes or ())[-1]


def _scale_costs(sheet: Sheet, values: Floats) -> str:
    """Gives the axis's label."""
    positive = values[values > 0]
    if not len(positive) or positive.max() < WIDE_RATIO * positive.min():
        return "cost J"
    sheet.axes.set_yscale("log")
    sheet.axes.set_ylim(max(positive.min(), 1 / LARGEST_COST) / 2, positive.max() * 2)
    sheet.axes.yaxis.set_major_formatter(compact)
    few_decades = positive.max() < 1000 * positive.min()
    sheet.axes.yaxis.set_major_locator(LogLocator(subs=(1, 3) if few_decades else (1,), numticks=8))
    sheet.axes.minorticks_off()
    return "cost J (log scale)"
