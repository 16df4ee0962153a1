"""The fitted line or curve over the rows, which are drawn as they are."""

import numpy as np

from service.blocks import Floats
from service.errors import invalid_option
from service.families.links import Link
from service.model import Model
from service.model.target import Target
from service.plots.pooling import pooled
from service.plots.sample import Sample, sample_if_any
from service.plots.section import Section
from service.plots.sheet import INK, MAX_LABEL, MUTED, ORANGE, Sheet, colour, plain
from service.plots.subject import Choices, Subject

STEPS = 400
# Rows are left above the picture where they would flatten the curve this many times.
MAX_FLATTENING = 3


def fit(subject: Subject, choices: Choices) -> Sheet:
    model = subject.model
    assert model.target is not None
    section, level = Section(model, choices.x), threshold_of(model, choices)
    (sample, about_rows), family = sample_if_any(subject), model.target.family
    [name], [span], target = section.names, section.spans(STEPS), model.target.column.name
    sheet = Sheet(f"{target} by {name}", section.remark(about_rows))
    heights = family.response(section.scores(span))
    if family.task == "regression":
        _values(sheet, section, sample, span, heights)
        target = _per_unit(model.target)
        if sample and not family.is_least_squares:
            # Single counts and costs say little, and a few are very large.
            means = _pool(sheet, section, sample, family.link)
            _leave_out_highest(sheet, _per_exposure(sample), means, heights)
        elif sample and not section.is_whole:
            _pool(sheet, section, sample, family.link)
    elif family.outputs == 1:
        heights, target = heights[1], f"probability of “{model.target.classes[1]}”"
        _two_classes(sheet, section, sample, span, heights)
        if sample and not section.is_whole:
            _pool(sheet, section, sample, family.link)
    else:
        target = "probability" if section.is_whole else "probability for an average row"
        _many_classes(sheet, section, sample, span, heights)
    if level is not None:
        _mark_crossings(sheet, section, span, level, family.link)
    sheet.axes.set_xlim(span[0], span[-1])
    sheet.label(name, target, [*section.dated, False])
    return sheet


def threshold_of(model: Model, choices: Choices) -> float | None:
    if choices.threshold is None:
        return model.threshold
    if model.classes and model.threshold is None:
        raise invalid_option("The option threshold does not apply to three or more classes.")
    if model.classes and not 0 <= choices.threshold <= 1:
        raise invalid_option("The option threshold is a probability. Give one from 0 to 1.")
    return choices.threshold


def _per_unit(target: Target) -> str:
    if not (per := target.denominator):
        return target.column.name
    words = " per unit of " if per.role == "exposure" else " as a share of "
    own = plain(target.column.name, 11)
    return own + words + plain(per.column.name, MAX_LABEL - len(own + words))


def _exposures(sample: Sample) -> Floats:
    offsets = sample.block.offsets
    return np.ones(sample.rows) if offsets is None else np.exp(offsets)


def _per_exposure(sample: Sample) -> Floats:
    return sample.block.targets / _exposures(sample)


def _values(
    sheet: Sheet, section: Section, sample: Sample | None, span: Floats, heights: Floats
) -> None:
    if sample:
        y = _per_exposure(sample)
        sheet.points(sample.numbers(section.names[0]), y, sample.rows, name="rows")
    _curve(sheet, section, span, heights, ORANGE, "the model")
    if sample and (extent := np.ptp(y)) > 1e-9 * np.abs(y).max():
        # A high degree swings far off between and beyond the rows, which would flatten them.
        low, high = sheet.axes.get_ylim()
        floor = -0.04 * extent if section.model.nonnegative else -np.inf
        sheet.axes.set_ylim(max(low, y.min() - extent / 2, floor), min(high, y.max() + extent / 2))


def _curve(
    sheet: Sheet, section: Section, span: Floats, heights: Floats, ink: str, name: str | None
) -> None:
    """Where other columns are held still it is no summary of the rows, so it stands back."""
    if section.is_whole:
        sheet.line(span, heights, name=name, color=ink)
    else:
        sheet.line(span, heights, name="average row", color=INK, linewidth=1.3, linestyle="--")


def _pool(sheet: Sheet, section: Section, sample: Sample, link: Link) -> Floats:
    """The mean of neighbouring rows, and of what the model predicts from all their columns."""
    x, block = sample.numbers(section.names[0]), sample.block
    predicted = link.mean(block.scores(section.model.coefficients))
    places, *totals, exposures = pooled(block, x, [x, block.targets, predicted, _exposures(sample)])
    actual, expected = (total / exposures for total in totals)
    if not len(places):
        return np.empty(0)
    if section.is_whole:
        # The mean over a stretch of a bent curve lies off it, even where the model is right.
        actual = link.mean(section.scores(places) + link.score(actual) - link.score(expected))
    else:
        ink = colour(2) if section.model.classes else ORANGE
        sheet.line(places, expected, name="predicted", color=ink)
    look = {"marker": "D", "markersize": 4.5, "linestyle": "none", "color": INK}
    sheet.line(places, actual, name="rows, pooled", **look)
    return np.asarray(actual)


def _leave_out_highest(sheet: Sheet, rows: Floats, means: Floats, heights: Floats) -> None:
    curve = min(np.nanmax([*means, *heights]), 1.5 * rows.max())
    top = max(1.3 * curve, np.quantile(rows, 0.9))
    if rows.max() > MAX_FLATTENING * top:
        sheet.axes.set_ylim(-0.04 * top, top)
        words = f"{np.count_nonzero(rows > top):,} of the rows lie above"
        sheet.axes.set_title(words, loc="right", size=8, color=MUTED, pad=2)


def _two_classes(
    sheet: Sheet, section: Section, sample: Sample | None, span: Floats, heights: Floats
) -> None:
    if sample:
        x, y = sample.numbers(section.names[0]), sample.block.targets
        for group, label in enumerate(section.model.classes or ()):
            sheet.points(x[y == group], y[y == group], sample.rows, group, label)
    _curve(sheet, section, span, heights, INK, None)
    sheet.axes.set_ylim(-0.06, 1.06)


def _many_classes(
    sheet: Sheet, section: Section, sample: Sample | None, span: Floats, heights: Floats
) -> None:
    """Each class's rows lie in a lane of their own, below the curves."""
    classes = section.model.classes or ()
    for group, label in enumerate(classes):
        sheet.line(span, heights[group], name=str(label), color=colour(group))
        if sample:
            x = sample.numbers(section.names[0])[sample.block.targets == group]
            lane = -0.05 - 0.15 * group / len(classes)
            sheet.points(x, np.full(len(x), lane), sample.rows, group)
    sheet.axes.set_yticks(np.linspace(0, 1, 6))


def _mark_crossings(sheet: Sheet, section: Section, span: Floats, level: float, link: Link) -> None:
    word = "threshold" if section.is_whole else "cut at"  # A long legend has less room.
    sheet.guide(span[[0, -1]], [level, level], name=f"{word} {level:.3g}")
    if section.model.classes and not section.is_whole:
        return  # Each row crosses at a place of its own.
    # Found on the scores, which are straight where a probability can be a step.
    gaps = section.scores(span) - link.score(np.array(level))
    before = np.flatnonzero(np.diff(gaps >= 0))
    crossings = span[before] + (span[1] - span[0]) * gaps[before] / -np.diff(gaps)[before]
    for crossing in crossings:
        sheet.axes.axvline(crossing, color=INK, linewidth=1, linestyle=":")
    if len(crossings):
        spelled = len(crossings) == 1 and not section.dated[0]
        name = f"boundary {crossings[0]:.4g}" if spelled else "boundary"
        dots = {"color": INK, "marker": "o", "linestyle": "none", "markerfacecolor": "white"}
        sheet.line(crossings, np.full(len(crossings), level), name=name, **dots)
