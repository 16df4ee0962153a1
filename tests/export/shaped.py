"""Seeded random curves and pairs, laid over a linear model."""

from dataclasses import replace
from functools import cache

import numpy as np
from msgspec import structs

from service.features.terms.axes import LevelAxis, NumberAxis
from service.features.terms.factor import Factor
from service.features.terms.shapes import Shape, Shapes
from service.model.uncertainty import Inference
from tests.export.tables import TARGETS, random_case

SEEDS = [seed for seed in range(14) if list(TARGETS)[seed % len(TARGETS)] != "clusters"]


@cache
def random_shaped(seed):
    model, rows = random_case(seed)
    return with_shapes(model, np.random.default_rng(seed)), rows


def with_shapes(model, random, pairs=6, knots=(2, 3, 7, 192), sides=(2, 3, 5, 32)):
    axes = [_number_axis(q, random, random.choice(knots)) for q in model.plan.numbers.quantities]
    for factor, _ in model.plan.spans_of(Factor):
        axes.append(LevelAxis(factor, [*random.integers(0, 5, factor.width - 1).tolist(), 1]))
    axes = [axes[at] for at in random.permutation(len(axes))]
    shapes = [Shape([at], [axis.size]) for at, axis in enumerate(axes)]
    for _ in range(pairs if len(axes) > 1 else 0):
        both = random.choice(len(axes), 2, replace=False).tolist()
        sizes = [
            axes[at].size if isinstance(axes[at], LevelAxis) else int(random.choice(sides))
            for at in both
        ]
        shapes.append(Shape(both, sizes))
    term = Shapes(axes, shapes)
    heights = random.normal(size=(*model.coefficients.shape[:-1], term.width)) / len(shapes)
    term = term.with_means(np.zeros(term.width))
    return replace(
        model,
        plan=structs.replace(model.plan, terms=[*model.plan.terms, term]),
        coefficients=np.concatenate([model.coefficients, heights], axis=-1),
        theta=np.concatenate([model.theta, heights], axis=-1),
        inference=Inference(reason="Made up."),
        scatter=None,
        importance=(),
        statistics=None,
        probability_variance=None,
    )


def _number_axis(quantity, random, count):
    """Its knots are uneven, and stop short of the column's ends."""
    shares = 0.1 + 0.8 * np.linspace(0, 1, count) ** random.uniform(1, 1.5)
    knots = quantity.low + (quantity.high - quantity.low) * shares
    return NumberAxis(quantity.column, knots.tolist(), quantity.mean)
