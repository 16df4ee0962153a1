"""Columns that give the target away, alone or a few together."""

from collections.abc import Callable, Sequence

import numpy as np

from service.blocks import Block
from service.descent.penalty import Penalty
from service.features.encoder import Encoder
from service.model.explanation import contributions
from service.model.metrics import Errors, Evaluation, evaluate
from service.model.solving import Solution, trial
from service.model.training_set import TrainingSet
from service.notices import Notice, quoted

SAMPLE_ROWS = 2000
LEAST_ROWS = 20
SUSPECTS = 10
# The target is given away when no more than this share of a guess's error is left, by no more
# than this many columns. Classes are more often told apart in earnest than a value is.
LEFT_OVER = {"regression": 0.001, "classification": 0.01}
MOST_TOGETHER = {"regression": 5, "classification": 2}
LIGHT = Penalty(l2=1e-4)


def leakage(data: TrainingSet, solution: Solution, held_out: Evaluation) -> list[Notice]:
    task = "classification" if data.target.classes else "regression"
    # A penalty or an early stop blunts even a model that was given the answer.
    if data.problem.extent.rows < LEAST_ROWS or _left_over(held_out) > 0.1:
        return []
    sample = data.problem.sample(SAMPLE_ROWS)

    def reveals(columns: Sequence[str]) -> bool:
        return _left_over(_fit_on(data, solution, sample, columns)) <= LEFT_OVER[task]

    suspects = _suspects(data, solution, sample)
    found = {name for name in suspects if reveals([name])}
    together = _fewest([name for name in suspects if name not in found], reveals)
    # Where every one of several columns is needed, the target is simply their function.
    if len(together) <= MOST_TOGETHER[task] and len(together) < len(data.plan.columns) + (
        len(together) < 3
    ):
        found |= set(together)
    names = [column.name for column in data.plan.columns if column.name in found]
    detail = (
        f"The target follows almost exactly from {quoted(names)}. If that is only known after the "
        "fact, exclude it: the model will do far worse in use than its metrics say."
    )
    return [Notice("leakage", detail, names)] if names else []


def _left_over(evaluation: Evaluation) -> float:
    """The error that is left, as a share of a guess's."""
    if isinstance(evaluation, Errors):
        return evaluation.cost / evaluation.guess_cost if evaluation.guess_cost else 1.0
    confusion = (
        evaluation.rankings[0].confusion(0.5)
        if len(evaluation.guess) == 2
        else evaluation.confusion
    )
    wrong_by_guessing = confusion.sum() - confusion.sum(axis=1).max()
    return (
        float((confusion.sum() - confusion.trace()) / wrong_by_guessing)
        if wrong_by_guessing
        else 1.0
    )


def _suspects(data: TrainingSet, solution: Solution, sample: Block) -> list[str]:
    """The columns that move the scores most, the strongest first."""
    plan = data.plan
    parts = contributions(plan, Encoder(plan).average(), solution.coefficients, sample.design)
    spreads = parts.std(axis=0).reshape(len(plan.columns), -1).max(axis=1)
    return [plan.columns[index].name for index in np.argsort(-spreads)[:SUSPECTS]]


def _fewest(columns: list[str], reveals: Callable[[Sequence[str]], bool]) -> list[str]:
    if len(columns) < 2 or not reveals(columns):
        return []
    for name in reversed(columns):
        if reveals(others := [other for other in columns if other != name]):
            columns = others
    return columns


def _fit_on(
    data: TrainingSet, solution: Solution, sample: Block, columns: Sequence[str]
) -> Evaluation:
    """Trained on half the sample and judged on the rest, lest many levels just memorise it."""
    kept = np.flatnonzero([{*term.columns} <= {*columns} for term in data.plan.terms])
    basis = solution.units.basis.only(kept)
    seen, unseen = (data.problem.of_block(sample.take(slice(start, None, 2))) for start in (0, 1))
    coefficients = basis.coefficients(trial(seen.cost(basis), LIGHT))
    evaluation: Evaluation = evaluate(unseen.source, coefficients, data.target, data.class_factors)
    return evaluation
