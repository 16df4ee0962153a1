"""Where a classifier changes its answer, in the plane of two columns."""

import numpy as np

from service.blocks import Floats
from service.errors import invalid_option
from service.families.links import LOGIT
from service.plots.fit import fit, threshold_of
from service.plots.sample import Sample, sample_if_any
from service.plots.section import Section
from service.plots.sheet import INK, Sheet, colour
from service.plots.subject import Choices, Subject

STEPS = 160


def boundary(subject: Subject, choices: Choices) -> Sheet:
    model = subject.model
    if len(model.plan.numbers.varying) == 1:
        if choices.y is not None:
            raise invalid_option(
                "This model has one numeric column, so the option y does not apply."
            )
        return fit(subject, choices)  # Along one column, a boundary is a point on the curve.
    section, threshold = Section(model, choices.x, choices.y), threshold_of(model, choices)
    sample, about_rows = sample_if_any(subject)
    at = "" if threshold is None else f" at threshold {threshold:.3g}"
    x, y = section.spans(STEPS)
    if sample and not section.is_whole:
        sheet = Sheet(
            f"Predicted classes{at}", f"{about_rows}, each predicted from all its columns"
        )
        _predicted(sheet, section, sample, threshold)
    else:
        title = "Decision boundary" if section.is_whole else "Average row's boundary"
        sheet = Sheet(title + at, section.remark(about_rows))
        _shade(sheet, section, x, y, threshold)
        places = [sample.numbers(name) if sample else np.empty(0) for name in section.names]
        for group, label in enumerate(model.classes or ()):
            own = sample.block.targets == group if sample else slice(0)
            sheet.points(places[0][own], places[1][own], len(places[0]), group, label)
    sheet.axes.set(xlim=x[[0, -1]], ylim=y[[0, -1]])
    sheet.axes.grid(visible=False)
    sheet.label(section.names[0], section.names[1], section.dated)
    return sheet


def _predicted(sheet: Sheet, section: Section, sample: Sample, threshold: float | None) -> None:
    """With further columns, a row's place does not tell its class, so a colour does."""
    model = section.model
    assert model.target is not None
    classes, scores = model.target.classes, sample.block.scores(model.coefficients)
    labels = np.array(model.target.family.predict(scores, classes, threshold)[0], dtype=object)
    x, y = map(sample.numbers, section.names)
    for group, label in enumerate(classes):
        own = labels == label
        name = f"{label} ({own.sum():,})" if len(classes) == 2 else label
        sheet.points(x[own], y[own], sample.rows, group, name)


def _shade(sheet: Sheet, section: Section, x: Floats, y: Floats, threshold: float | None) -> None:
    """Each class's region is where its lead over the next is above 0."""
    scores = section.scores(*(grid.ravel() for grid in np.meshgrid(x, y)))
    if threshold is not None:
        level = LOGIT.score(np.array(threshold)).clip(-1e9, 1e9)
        scores = np.array([np.full(len(scores), level), scores])
    scores = scores.reshape(-1, len(y), len(x))
    lines = scores.swapaxes(0, 1)  # A line at a time, since these functions copy their input.
    winners = np.array([line.argmax(axis=0) for line in lines])
    second, best = np.stack([np.sort(line, axis=0)[[-2, -1]] for line in lines], axis=1)
    for group in np.unique(winners).tolist():
        # matplotlib keeps copies of each grid, so it gets only the box around the region.
        rows, columns = (
            slice(max(at.min() - 1, 0), at.max() + 2) for at in np.where(winners == group)
        )
        lead = (scores[group] - np.where(winners == group, second, best))[rows, columns].copy()
        box = x[columns], y[rows], lead
        sheet.axes.contourf(*box, [0, lead.max() + 1], colors=[colour(group)], alpha=0.1)
        if lead.min() < 0 < lead.max():
            sheet.axes.contour(*box, [0], colors=[INK], linewidths=1.4)
