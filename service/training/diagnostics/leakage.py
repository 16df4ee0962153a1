"""Columns that give the target away, alone or a few together."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from service.blocks import Block
from service.descent.penalty import Penalty
from service.families import Evaluation
from service.families.metrics.regression import RegressionMetrics
from service.features.attribution import Attribution
from service.notices import Notice, quoted
from service.remedies import Remedy
from service.training.diagnostics.blanks import Blanks
from service.training.diagnostics.echoes import Sums, marking_events
from service.training.problem import thinned
from service.training.solution import Solution
from service.training.training_set import TrainingSet
from service.training.trial import trial

SAMPLE_ROWS = 2000
MIN_ROWS = 20
SUSPECTS = 10
# The target is given away when no more than this share of a guess's error is left, by no more
# than this many columns. Classes are more often told apart in earnest than a value is.
LEFT_OVER = {"regression": 0.001, "classification": 0.01}
MAX_TOGETHER = {"regression": 5, "classification": 2}
# A penalty or an early stop blunts even a model that was given the answer.
SUSPICIOUS = 0.1
MAX_BLANK = 0.6
LIGHT_L2 = 1e-4
# Large counts can be predicted closely in earnest, but not with less noise than counts must have.
MIN_COUNT_NOISE = 0.5


def leakage(
    data: TrainingSet, solution: Solution, held_out: Evaluation, separating: Sequence[str]
) -> list[Notice]:
    task, columns = data.target.family.task, data.plan.columns
    # A line through its points, or a text that is sorted well, is simply a good model.
    earned = len(columns) == 1 and (task == "regression" or columns[0].type == "text")
    # A column gives nothing away in the rows where it is blank.
    marks = list(Blanks.of(data.plan).positions.values())
    unanswered = min(data.plan.average[marks].sum(), MAX_BLANK)
    suspicious = held_out.unexplained <= SUSPICIOUS + unanswered
    suspicious &= not _has_the_noise_of_counts(data, held_out)
    if earned or data.observations < MIN_ROWS:
        return []
    found = _hidden_by_the_link(data)
    if not found and (suspicious or separating):
        found = _revealing(data, solution, suspicious, separating)
    names = data.plan.in_order(found)
    fix = Remedy("exclude it", "exclude", names)
    detail = (
        f"The target follows almost exactly from {quoted(names)}. If that is only known after the "
        f"fact, {fix}: the model will do far worse in use than its metrics say."
    )
    return [Notice("leakage", detail, names, remedies=[fix])] if names else []


def _has_the_noise_of_counts(data: TrainingSet, held_out: Evaluation) -> bool:
    if not isinstance(held_out, RegressionMetrics) or data.target.family.has_dispersion:
        return False
    return (held_out.chi_squared or 0) > MIN_COUNT_NOISE * held_out.rows


def _hidden_by_the_link(data: TrainingSet) -> set[str]:
    if data.target.classes or data.target.family.is_least_squares:
        return set()
    sums = Sums(data)

    def reveals(names: Sequence[str]) -> bool:
        return sums.left_over(names) <= LEFT_OVER["regression"]

    found = marking_events(data)
    if reveals(sums.names):
        found |= {name for name in sums.names if reveals([name])}
        found |= _together(data, [name for name in sums.names if name not in found], reveals)
    return found


def _revealing(
    data: TrainingSet, solution: Solution, suspicious: bool, separating: Sequence[str]
) -> set[str]:
    task, blanks = data.target.family.task, Blanks.of(data.plan)
    sample = _sample(data)

    def reveals(names: Sequence[str]) -> bool:
        tried, given = [sample], np.flatnonzero(~blanks.rows(sample.design, *names))
        if max((1 - MAX_BLANK) * sample.rows, 2 * MIN_ROWS) <= len(given) < sample.rows:
            tried.append(sample.take(given))
        return any(_left_over_by(data, solution, rows, names) <= LEFT_OVER[task] for rows in tried)

    suspects = _suspects(data, solution, sample) if suspicious else []
    found = {name for name in suspects if reveals([name])} | _splitting(data, sample, separating)
    return found | _together(data, [name for name in suspects if name not in found], reveals)


def _together(
    data: TrainingSet, suspects: list[str], reveals: Callable[[Sequence[str]], bool]
) -> set[str]:
    names = _fewest(suspects, reveals)
    # Where every one of three or more columns is needed, the target is simply their function.
    is_leak = len(names) < 3 or len(names) < len(data.plan.columns)
    return set(names) if is_leak and len(names) <= MAX_TOGETHER[data.target.family.task] else set()


def _splitting(data: TrainingSet, sample: Block, separating: Sequence[str]) -> set[str]:
    """Numbers on which two classes do not overlap. A penalised fit blurs a skewed one's edge."""
    if len(data.target.classes) != 2:
        return set()
    numbers, blanks, found = data.plan.numbers, Blanks.of(data.plan), set()
    for name, cells in zip(numbers.inputs, numbers.of_quantities(sample.design.dense), strict=True):
        if name in separating:
            given = ~blanks.rows(sample.design, name)
            first, second = (cells[given & (sample.targets == label)] for label in (0, 1))
            is_ample = min(len(first), len(second)) >= MIN_ROWS / 2
            if is_ample and (first.max() < second.min() or second.max() < first.min()):
                found.add(name)
    return found


def _sample(data: TrainingSet) -> Block:
    """Sorted by class, with enough of each however rare."""
    problem, shares = data.problem, data.target.baseline
    if not data.target.classes:
        return problem.draw(SAMPLE_ROWS)
    chances = SAMPLE_ROWS / len(shares) / data.observations / np.array(shares)
    sample = Block.join(problem.source.map(partial(_drawn_by_class, chances)).gather())
    return sample.take(sample.targets.argsort(kind="stable"))


def _drawn_by_class(chances: np.ndarray, block: Block) -> Block:
    return thinned(chances[block.targets.astype(np.intp)], block)


def _suspects(data: TrainingSet, solution: Solution, sample: Block) -> list[str]:
    """The columns that move the scores most, the strongest first."""
    plan, spreads = data.plan, []
    for coefficients in np.atleast_2d(solution.coefficients)[:SUSPECTS]:
        spreads.append(Attribution(plan, coefficients).contributions(sample.design).std(axis=0))
    return [plan.columns[index].name for index in np.argsort(-np.max(spreads, axis=0))[:SUSPECTS]]


def _fewest(columns: list[str], reveals: Callable[[Sequence[str]], bool]) -> list[str]:
    if len(columns) < 2 or not reveals(columns):
        return []
    for name in reversed(columns):
        if reveals(others := [other for other in columns if other != name]):
            columns = others
    return columns


def _left_over_by(
    data: TrainingSet, solution: Solution, sample: Block, names: Sequence[str]
) -> float:
    """Trained on half the sample and judged on the rest, lest many levels just memorise it."""
    kept = data.plan.entries_within(names)
    if not (len(kept) and sample.rows > 1):
        return 1.0
    basis, columns = solution.scaling.basis.only(kept)
    halves = (sample.only(columns).take(slice(start, None, 2)) for start in (0, 1))
    seen, unseen = map(data.problem.of_block, halves)
    penalty = Penalty(LIGHT_L2 * seen.extent.weight / seen.extent.rows)
    coefficients = basis.coefficients(trial(seen.mean_loss(basis), penalty))
    return float(data.target.evaluate(unseen.source, coefficients, data.class_factors).unexplained)
