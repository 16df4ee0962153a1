"""Where a classifier changes its answer, in the plane of two columns."""

import numpy as np
from scipy.special import logit

from service.blocks import Floats
from service.errors import invalid_option
from service.plots.fit import fit, threshold_of
from service.plots.sample import sample_if_any
from service.plots.section import Section
from service.plots.sheet import INK, Sheet, colour
from service.plots.subject import Choices, Subject

STEPS = 160


def boundary(subject: Subject, choices: Choices) -> Sheet:
    model = subject.model
    if sum(not quantity.constant for quantity in model.plan.quantities) == 1:
        if choices.y is not None:
            raise invalid_option(
                "This model has one numeric column, so the option y does not apply."
            )
        return fit(subject, choices)  # Along one column, a boundary is a point on the curve.
    section, threshold = Section.choose(model, choices.x, choices.y), threshold_of(model, choices)
    sample, about_rows = sample_if_any(subject)
    at = "" if threshold is None else f" at threshold {threshold:.3g}"
    sheet = Sheet(f"Decision boundary{at}", section.remark(about_rows))
    x, y = section.spans(STEPS)
    for group, lead in leads(section, x, y, threshold).items():
        _shade(sheet, x, y, lead, group)
    places = [sample.numbers(name) if sample else np.empty(0) for name in section.names]
    for group, label in enumerate(model.classes or ()):
        own = sample.block.targets == group if sample else slice(0)
        sheet.points(places[0][own], places[1][own], len(places[0]), group, label)
    sheet.axes.set(xlim=x[[0, -1]], ylim=y[[0, -1]])
    sheet.axes.grid(visible=False)
    sheet.label(section.names[0], section.names[1], section.dated)
    return sheet


def leads(section: Section, x: Floats, y: Floats, threshold: float | None) -> dict[int, Floats]:
    """For each class that is predicted somewhere, by how much it leads the next: (y, x)."""
    scores = section.scores(*(grid.ravel() for grid in np.meshgrid(x, y)))
    if threshold is not None:
        scores = np.array([np.full(len(scores), np.clip(logit(threshold), -1e9, 1e9)), scores])
    winners, (second, best) = scores.argmax(axis=0), np.partition(scores, -2, axis=0)[-2:]
    return {
        group: (scores[group] - np.where(winners == group, second, best)).reshape(len(y), len(x))
        for group in np.unique(winners).tolist()
    }


def _shade(sheet: Sheet, x: Floats, y: Floats, lead: Floats, group: int) -> None:
    sheet.axes.contourf(x, y, lead, [0, lead.max() + 1], colors=[colour(group)], alpha=0.1)
    if lead.min() < 0 < lead.max():
        sheet.axes.contour(x, y, lead, [0], colors=[INK], linewidths=1.4)
