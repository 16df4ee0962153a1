"""What shapes are held against: the same under a log link, and the plain linear model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from service.blocks import Block, Floats
from service.families import AnyFamily, Family
from service.families.poisson import Poisson
from service.families.tweedie import Tweedie
from service.features.plan import Plan
from service.model.model import Model
from service.model.target import Target
from service.training.problem import Problem
from service.training.shapes.additive import Additive
from service.training.shapes.choice import Choice
from service.training.shapes.rows import Rows
from service.training.shapes.search import QUICK, Search
from service.training.wishes import Wishes

# Shapes must save this share of a line's expected loss, and this many times the dispersion.
MIN_GAIN, BEYOND_CHANCE = 0.01, 5.0
# A log link must leave no more than this share of the squared error, and have a long tail to tame.
LOG_LINK_SHARE, MIN_SKEW, MIN_TAIL = 0.98, 0.5, 1.15
LOG_LINK_POWER = 1.3
# As a share of the largest target's square.
EXACT = 1e-24
MAX_COUNT_MEAN = 1000
LINK_ROWS, MIN_LINK_ROWS, LINK_FOLDS, AMPLE_TEST_ROWS = 12_000, 100, 3, 1000


def with_best_link(trains: Sequence[Problem], plan: Plan, target: Target, wishes: Wishes) -> Target:
    """All splits are judged by one loss, so a log link must win on each one's own training rows."""
    first = _best_link(trains[0], plan, target, wishes)
    others = (_best_link(each, plan, target, wishes) for each in trains[1:])
    return first if first == target or all(each == first for each in others) else target


def _best_link(problem: Problem, plan: Plan, target: Target, wishes: Wishes) -> Target:
    """A log link also magnifies mistakes, so it is judged on rows that it was not fitted to."""
    sample = problem.draw(LINK_ROWS)
    if sample.rows < MIN_LINK_ROWS or not (family := _log_family(sample.targets)):
        return target
    rivals, errors = (target, structs.replace(target, family=family)), np.zeros(2)
    folds = np.arange(sample.rows) % LINK_FOLDS
    for fold in range(1 if sample.rows >= LINK_FOLDS * AMPLE_TEST_ROWS else LINK_FOLDS):
        train, test = (
            problem.of_block(sample.take(np.flatnonzero(side)))
            for side in (folds != fold, folds == fold)
        )
        for index, rival in enumerate(rivals):
            scored, identity = Choice.on(train, plan, rival, wishes, QUICK).scored(test)
            errors[index] += scored.source.reduce(partial(_block_error, rival.family, identity))
    return rivals[bool(errors[1] < LOG_LINK_SHARE * errors[0])]


def beats(choice: Choice, linear: Model, problem: Problem) -> bool:
    """By the loss that each can expect on new rows, going by the rows that the search saw."""
    assert linear.target is not None
    model, family = choice.model, linear.target.family
    plain = model.rows.map(lambda rows: rows.shaped(None))
    if linear.fit.l2:
        # Its freedom is not known, so a line that is shrunk like the shapes stands in for it.
        sample = Block.join([rows.block for rows in plain.gather()])
        search = Search(choice.plan, sample, Wishes(), problem.source)
        line = search.linear(family, family.central_score(linear.target.baseline))
        coefficients, freedom = line.coefficients, line.freedom
    else:
        coefficients, share = linear.coefficients, model.observations / problem.observations
        freedom = choice.plan.size * max(family.outputs - 1, 1) * share
    line = replace(model, rows=plain, family=family, coefficients=coefficients)
    before, after = _expected(line, family, freedom), _expected(model, family, model.freedom)
    return before - after > max(MIN_GAIN, 2 * BEYOND_CHANCE / model.observations) * before


def _expected(model: Additive, judge: Family, freedom: float) -> float:
    """By Akaike's rule for classes, and by generalised cross-validation for values."""

    def total(rows: Rows) -> float:
        scores, block = rows.scores(model.coefficients), rows.block
        scores = scores if model.family == judge else model.family.response(scores)
        return judge.total_loss(block, scores)

    loss = model.rows.reduce(total)
    if judge.task == "classification":
        return loss + freedom * model.dispersion
    if judge.is_least_squares:
        # Rounding error is no pattern to be found.
        return (loss + EXACT * model.weight * _size(model)) / max(
            1 - freedom / model.observations, 0.1
        ) ** 2
    return loss + freedom * model.dispersion / max(1 - freedom / model.observations, 0.1)


def _size(model: Additive) -> float:
    return model.rows.reduce(lambda rows: float(np.abs(rows.block.targets).max()), max) ** 2


def _block_error(family: Family, coefficients: Floats, block: Block) -> float:
    errors = family.response(block.scores(coefficients)) - block.targets
    return float(block.weighted(errors**2).sum())


def _log_family(targets: Floats) -> AnyFamily | None:
    if targets.min() < 0 or not (spread := targets.std()):
        return None
    # A target that piles up at its top, such as a percentage, has no tail.
    usual, rare = np.quantile(targets, [0.95, 0.999])
    if np.mean(((targets - targets.mean()) / spread) ** 3) < MIN_SKEW or rare <= MIN_TAIL * usual:
        return None
    are_counts = not (targets % 1).any() and targets.mean() < MAX_COUNT_MEAN
    return Poisson() if are_counts else Tweedie(LOG_LINK_POWER)
