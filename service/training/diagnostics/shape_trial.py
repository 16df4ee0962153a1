"""For the diagnosis of a linear model: what curves and pairs would gain, measured on a sample."""

import numpy as np

from service.blocks import Block, Floats
from service.features.attribution import Attribution
from service.features.plan import Plan
from service.training.shapes import pairs
from service.training.shapes.choice import Choice
from service.training.shapes.curvature import slopes_and_curvatures
from service.training.shapes.rows import Rows, learn_axes
from service.training.shapes.search import QUICK
from service.training.splits.scheme import FOLDS
from service.training.validation.validator import Validator
from service.training.wishes import Wishes

TRAIN_ROWS, TEST_ROWS = 5000, 5000
MIN_ROWS, MAX_OUTPUTS, MAX_AXES, PAIRED_AXES = 100, 30, 200, 7
# The trial is made only if tables of the residuals' means would save this share, beyond doubt.
PROMISING, MIN_EVIDENCE = 0.03, 4.0
MIN_GAIN, SIGNIFICANT = 0.05, 2.0
# Further folds are tried until the gain is known to within this share of the cost, or is too low.
PRECISION = 0.04


# Under a log link, a far row's loss may overflow, and then no gain is clear.
@np.errstate(over="ignore", invalid="ignore")
def gain_from_shapes(validator: Validator, coefficients: Floats) -> float:
    """The share of the held-out cost that they save, or 0 if that is not clear."""
    data, family = validator.data, validator.data.target.family
    is_unfit = data.plan.has_text or data.plan.degree > 1 or not data.plan.intercept
    if is_unfit or data.observations < MIN_ROWS or family.outputs > MAX_OUTPUTS:
        return 0.0
    if len(data.plan.terms) + data.plan.dense_width > MAX_AXES:
        return 0.0
    if not _is_promising(validator, data.plan, data.sample, coefficients):
        return 0.0
    lines, savings = np.empty(0), np.empty(0)
    for split, fit in validator.fits[::-1][:FOLDS]:
        train, test = validator.problem(split.train), validator.problem(split.test)
        train, rows = train.of_block(train.draw(TRAIN_ROWS)), test.draw(TEST_ROWS)
        choice = Choice.on(train, data.plan, data.target, Wishes(), effort=QUICK)
        scored, identity = choice.scored(test.of_block(rows))
        shaped = Block.join(scored.source.gather()).scores(identity)
        line, bent = (
            rows.weighted(family.losses_and_slopes(rows.targets, scores)[0])
            for scores in (rows.scores(fit), shaped)
        )
        lines, savings = np.append(lines, line), np.append(savings, line - bent)
        if _is_settled(lines, savings):
            break
    gain = float(savings.sum() / (lines.sum() or np.inf))
    is_clear = savings.mean() > SIGNIFICANT * savings.std() / np.sqrt(len(savings))
    return gain if is_clear and gain > MIN_GAIN else 0.0


def _is_settled(lines: Floats, savings: Floats) -> bool:
    total = lines.sum() or np.inf
    gain = savings.sum() / total
    error = np.linalg.norm(savings - lines * gain) / total
    return bool(error < PRECISION or gain + SIGNIFICANT * error < MIN_GAIN)


def _is_promising(validator: Validator, plan: Plan, sample: Block, coefficients: Floats) -> bool:
    family, axes = validator.data.target.family, learn_axes(plan, sample, pairs.BINS + 1)
    if not axes:
        return False
    rows = Rows.of(plan, axes, sample)
    slopes, curvatures = slopes_and_curvatures(family, coefficients, rows)
    loss = sample.weighted(family.losses_and_slopes(sample.targets, rows.scores(coefficients))[0])
    if not (dispersion := float((slopes**2).sum() / curvatures.sum())) > 0:
        return False
    measured = rows.places, slopes, curvatures, dispersion
    alone = pairs.ranked(axes, [(at, at) for at in range(len(axes))], *measured)
    parts = Attribution(plan, coefficients).contributions(sample.design)
    sizes = parts.reshape(sample.rows, len(plan.columns), -1).std(axis=0).max(axis=1)
    spreads = dict(zip((column.name for column in plan.columns), sizes, strict=True))
    strongest = sorted(range(len(axes)), key=lambda at: -spreads[axes[at].column])[:PAIRED_AXES]
    together = pairs.ranked(axes, pairs.all_pairs(strongest), *measured)
    gain = sum(each.gain for each in (*alone, *together[:3]) if each.evidence > MIN_EVIDENCE)
    return bool(gain * dispersion > PROMISING * 2 * loss.sum())
