"""What a regression leaves unexplained, against what it predicts."""

import numpy as np

from service.blocks import Floats
from service.families import Family
from service.families.links import LOG
from service.plots.pooling import pooled
from service.plots.sample import take_sample
from service.plots.sheet import INK, ORANGE, Sheet, compact
from service.plots.subject import Choices, Subject

# Predictions that span this ratio get a logarithmic axis, under a log link.
WIDE_RATIO = 30


def residuals(subject: Subject, _: Choices) -> Sheet:
    model, sample = subject.model, take_sample(subject)
    assert model.target is not None
    family, block, name = model.target.family, sample.block, model.target.column.name
    predicted, sizes = family.response(block.scores(model.coefficients)), np.ones(block.rows)
    if (per := model.target.denominator) and per.role == "trials":
        sizes, name = sample.numbers(per.column.name), f"{name} as a share of {per.column.name}"
    is_plain = family.is_least_squares
    hint = "a bend or a funnel" if is_plain else "a bend in the line"
    sheet = Sheet("Residuals", f"{sample.remark}; {hint} is a pattern that is missed")
    errors = _residuals(family, block.targets, predicted, sizes)
    sheet.points(predicted, errors, sample.rows, name="rows")
    sheet.axes.axhline(0, color=INK, linewidth=1)
    # A mean of deviance residuals is below 0 even for the right model. That of pooled rows is not.
    actual, expected, size = pooled(block, predicted, [block.targets, predicted, sizes])
    if len(actual):
        errors = _residuals(family, actual, expected, size)
        sheet.line(expected, errors, name="local mean", color=ORANGE)
    if family.link is LOG and predicted.max() > WIDE_RATIO * predicted.min() > 0:
        sheet.axes.set_xscale("log")
        sheet.axes.xaxis.set_major_formatter(compact)
        sheet.axes.minorticks_off()
        name += " (log scale)"
    sheet.label(f"predicted {name}", "actual − predicted" if is_plain else "deviance residual")
    return sheet


def _residuals(family: Family, actual: Floats, predicted: Floats, trials: Floats) -> Floats:
    """The signed root of each unit deviance, which for least squares is the difference."""
    if family.is_least_squares:
        return actual - predicted
    losses = family.losses_and_slopes(actual, family.link.score(predicted))[0]
    return np.asarray(np.sign(actual - predicted) * np.sqrt(2 * trials * losses))
