"""A quick trial of a more flexible model: the fitted scores plus powers and products."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from service.blocks import Block, Design, Floats, Mask
from service.descent.basis import Basis
from service.descent.penalty import Penalty
from service.training.diagnostics.events import event_share
from service.training.solution import Solution
from service.training.training_set import TrainingSet
from service.training.trial import trial

MAX_CURVED, MAX_PAIRED = 24, 6
# Numbers are held within this many standard deviations, lest one far row decide the trial.
REACH = 4
RIDGE = Penalty(l2=0.3)
# With more classes, every score as a term of every class would be a larger fit than the job.
MAX_SCORES = 12
FOLDS = 3
# A gain must be this many standard errors to count, or half as many if it is a decisive share.
SIGNIFICANT = 2
DECISIVE = 0.5
BEYOND_DOUBT = 4
# With fewer rows outside the commonest class, a trial would learn only which were drawn.
MIN_MINORITY_ROWS = 20


class Gain(NamedTuple):
    # Of the model's own cost.
    share: float
    # Whether refitting the terms that the model already has would not get most of it.
    needs_curves: bool


@np.errstate(over="ignore", invalid="ignore")
def gain_from_curves(data: TrainingSet, solution: Solution) -> Gain:
    outputs = data.problem.family.outputs
    sample = data.sample
    scores = sample.scores(solution.coefficients)
    if _minority_rows(data) < min(MIN_MINORITY_ROWS, sample.rows / 10):
        return Gain(0.0, False)
    own, slopes = data.problem.family.losses_and_slopes(sample.targets, scores)
    numbers = _numbers(data, solution, sample, slopes)[: max(MAX_CURVED // outputs, 2)]
    # The trial's rows keep their offsets, so its terms must not hold them too.
    fitted = np.atleast_2d(sample.design.scores(solution.coefficients))
    straight = [*fitted, *numbers] if outputs <= MAX_SCORES else numbers
    degree = data.plan.degree
    curves = [power for n in numbers for power in np.cumprod([n] * (degree + 2), axis=0)[1:]]
    curves += [a * b for a, b in combinations(numbers[:MAX_PAIRED], 2)]
    curves = curves[: max(sample.rows // 5, 2)]

    share = _share_saved(sample, own, _held_out_losses(data, sample, straight + curves))
    if not share:
        return Gain(0.0, False)
    without = _share_saved(sample, own, _held_out_losses(data, sample, straight))
    return Gain(share, without < share / 2)


def _minority_rows(data: TrainingSet) -> float:
    sample = data.sample
    if not data.target.classes:
        return event_share(data) * sample.rows
    return sample.rows - int(np.bincount(sample.targets.astype(np.intp)).max())


def _numbers(data: TrainingSet, solution: Solution, sample: Block, slopes: Floats) -> list[Floats]:
    """The numeric features that vary, standardised, those that matter most first."""
    numbers = data.plan.numbers
    chosen = [index for index, each in enumerate(numbers.quantities) if not each.is_date]
    values = numbers.of_quantities(sample.design.dense)[chosen]
    weights = numbers.of_quantities(np.atleast_2d(solution.coefficients).T)[chosen]
    values -= values.mean(axis=1, keepdims=True)
    sds = values.std(axis=1)
    values = (values / np.maximum(sds, 1e-12)[:, None]).clip(-REACH, REACH)
    effects = np.abs(weights).max(axis=1) * sds
    # A bowl has no slope, so it only shows as errors that follow the square.
    order = np.lexsort((-effects, ~_follow(np.atleast_2d(slopes) / data.problem.unit, values**2)))
    return [values[index] for index in order[:MAX_CURVED] if sds[index] > 1e-12]


def _follow(errors: Floats, terms: Floats) -> Mask:
    """Which terms are correlated with any output's errors beyond doubt."""
    terms = terms - terms.mean(axis=1, keepdims=True)
    beyond = np.abs(errors @ terms.T) > BEYOND_DOUBT * np.sqrt(errors**2 @ (terms**2).T)
    return np.asarray(beyond.any(axis=0))


def _held_out_losses(data: TrainingSet, sample: Block, terms: list[Floats]) -> Floats:
    dense = np.array([np.ones(sample.rows), *terms])
    means, sds = (
        dense[1:].mean(axis=1),
        np.maximum(dense[1:].std(axis=1), 1e-12 * data.problem.unit),
    )
    dense[1:] = (dense[1:] - means[:, None]) / sds[:, None]
    # With one output the first term is the model's own score, which is a good start.
    start = (
        np.pad([means[0], sds[0]], (0, len(terms) - 1))
        if data.problem.family.outputs == 1
        else None
    )
    weights = None if sample.weights is None else sample.weights / sample.weights.mean()
    block, basis = replace(sample, design=Design(dense), weights=weights), Basis.plain(len(dense))
    folds = np.random.default_rng(0).permutation(block.rows) % FOLDS
    losses = np.zeros(block.rows)
    for fold in range(min(FOLDS, block.rows)):
        held = np.flatnonzero(folds == fold)
        problem = replace(data.problem, rough=True).of_block(
            block.take(np.flatnonzero(folds != fold))
        )
        coefficients = basis.coefficients(trial(problem.mean_loss(basis), RIDGE, start))
        scores = block.take(held).scores(coefficients)
        losses[held] = problem.family.losses_and_slopes(block.targets[held], scores)[0]
    return losses


def _share_saved(sample: Block, own: Floats, trial_losses: Floats) -> float:
    savings = sample.weighted(own - trial_losses)
    share = float(savings.sum() / (sample.weighted(own).sum() or 1))
    errors = SIGNIFICANT / 2 if share > DECISIVE else SIGNIFICANT
    return share if savings.mean() > errors * savings.std() / np.sqrt(sample.rows) else 0.0
