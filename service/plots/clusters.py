"""Rows in their clusters: on two columns, or on the plane that best keeps the clusters apart."""

import numpy as np
from numpy.typing import NDArray

from service.blocks import Design, Floats
from service.errors import invalid_option
from service.model import Model
from service.plots.sample import take_sample
from service.plots.section import Section
from service.plots.sheet import INK, Sheet, colour
from service.plots.subject import Choices, Subject

ROUNDS = 20
# Two centres give only one direction. The rows' own spread, at this weight, gives the other.
SPREAD_WEIGHT = 0.05
MAX_NUMBERED = 30


def clusters(subject: Subject, choices: Choices) -> Sheet:
    model, sample = subject.model, take_sample(subject)
    design, count = sample.block.design, len(model.coefficients)
    nearest = design.scores(model.coefficients).argmax(axis=0)
    if section := _columns(model, choices):
        places = np.array([sample.numbers(name) for name in section.names])
        names, dated, remark = section.names, section.dated, sample.remark
    else:
        places = projected(design, model.metric, nearest)
        names, dated = ["first direction", "second direction"], [False, False]
        remark = f"{sample.remark}, on the plane that best keeps the clusters apart"
    sheet = Sheet(f"{count} clusters", remark)
    for group in range(count):
        own = places[:, (nearest == group) & np.isfinite(places).all(axis=0)]
        sheet.points(own[0], own[1], sample.rows, group, f"cluster {group}")
        if own.size and count <= MAX_NUMBERED:
            _number(sheet, own.mean(axis=1), group)
    sheet.label(names[0], names[1], dated)
    return sheet


def projected(design: Design, metric: Floats, nearest: NDArray[np.intp]) -> Floats:
    """(2, rows), by subspace iteration, so that a vocabulary's width costs next to nothing."""
    stretch, sizes = np.sqrt(metric), np.bincount(nearest).clip(1)

    def places(directions: Floats) -> Floats:
        scores = design.scores(directions * stretch)
        return np.asarray(scores - scores.mean(axis=1, keepdims=True))

    directions = np.random.default_rng(0).standard_normal((2, design.width))
    for _ in range(ROUNDS):
        rows = places(directions)
        centres = np.array([np.bincount(nearest, row) / sizes for row in rows])
        pulls = design.sums(centres[:, nearest] + SPREAD_WEIGHT * rows) * stretch
        directions = np.linalg.qr(pulls.T)[0].T
    return places(directions)


def _columns(model: Model, choices: Choices) -> Section | None:
    """The user's own columns, if they were asked for or are all that there is."""
    varying = len(model.plan.numbers.varying)
    asked = choices.x is not None or choices.y is not None
    if asked and varying < 2:
        raise invalid_option(
            "The options x and y need a model with two numeric columns. Leave them out."
        )
    if asked or varying == len(model.wanted) == 2:
        return Section(model, choices.x, choices.y)
    return None


def _number(sheet: Sheet, centre: Floats, group: int) -> None:
    badge = {"boxstyle": "circle", "facecolor": "white", "edgecolor": colour(group), "lw": 1.6}
    look = {"ha": "center", "va": "center", "weight": "bold", "size": 9, "color": INK}
    sheet.axes.text(*centre, str(group), bbox=badge, **look)
