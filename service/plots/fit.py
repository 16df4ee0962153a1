"""The fitted line or curve over the rows."""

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
        _values(sheet, section, sample, span, heights, family.link)
        target = _per_unit(model.target)
        if sample and not family.is_least_squares:
            _local_means(sheet, section, sample, heights, family.link)
    elif family.outputs == 1:
        heights, target = heights[1], f"probability of “{model.target.classes[1]}”"
        _two_classes(sheet, section, sample, span, heights)
    else:
        target = "probability"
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


def _values(
    sheet: Sheet, section: Section, sample: Sample | None, span: Floats, heights: Floats, link: Link
) -> None:
    if sample:
        # The other columns' part of each row's score is taken out, which leaves its own residual.
        x, block = sample.numbers(section.names[0]), sample.block
        others = block.scores(section.model.coefficients) - section.scores(x)
        y = link.mean(link.score(block.targets) - others)
        sheet.points(x, y, sample.rows, name="rows" if section.is_whole else "rows, adjusted")
    sheet.line(span, heights, name="the model", color=ORANGE)
    if sample and (extent := np.nanmax(y) - np.nanmin(y)) > 1e-9 * np.nanmax(np.abs(y)):
        # A high degree swings far off between and beyond the rows, which would flatten them.
        low, high = sheet.axes.get_ylim()
        sheet.axes.set_ylim(
            max(low, np.nanmin(y) - extent / 2), min(high, np.nanmax(y) + extent / 2)
        )


def _local_means(
    sheet: Sheet, section: Section, sample: Sample, heights: Floats, link: Link
) -> None:
    """Single counts and costs say little, so rows are pooled, and the picture is scaled to suit."""
    x, block = sample.numbers(section.names[0]), sample.block
    rows = sheet.axes.lines[0].get_ydata()
    predicted = link.mean(block.scores(section.model.coefficients))
    places, actual, expected = pooled(block, x, [x, block.targets, predicted])
    means = places
    if len(places):
        means = link.mean(section.scores(places) + link.score(actual) - link.score(expected))
        look = {"marker": "D", "markersize": 4.5, "linestyle": "none", "color": INK}
        sheet.line(places, means, name="rows, pooled", **look)
    highest = np.nanmax(rows)
    curve = min(np.nanmax([*means, *heights]), 1.5 * highest)
    top = max(1.3 * curve, np.nanquantile(rows, 0.9))
    if highest > MAX_FLATTENING * top:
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
    sheet.line(span, heights, color=INK)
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
    sheet.guide(span[[0, -1]], [level, level], name=f"threshold {level:.3g}")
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
