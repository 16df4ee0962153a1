"""Whether rows repeat in a way that a random split would mistake for skill, or for its lack."""

from collections import defaultdict

import numpy as np

from service.blocks import Floats
from service.features.plan import Plan
from service.training.problem import Problem
from service.training.splits.repeats import Census

# The share of the rows, or of one class's, that must be copies beyond those of chance.
MIN_SHARE = 0.05
MIN_COPIED_ROWS = 10
MIN_REPEATED_ROWS = 200
# So many rows may be very common by nature, as one of all zeros is.
COMMON_ROWS = 3
# Copies share their target. Rows that only look alike differ in it about as often as any two do.
MAX_DISAGREEMENT = 0.3
SAMPLE_ROWS = 4000
# In a table of totals, this share of the rows have the features of another.
MIN_TOTALLED_SHARE = 0.25


def copied_share(census: Census, problem: Problem, plan: Plan, classes: bool) -> float:
    """The share of the observations that copy another, or 0 if chance explains them."""
    extra = census.counts - 1
    if np.count_nonzero(extra) < MIN_COPIED_ROWS or not _targets_agree(census):
        return 0.0
    share = float(extra.sum() / census.counts.sum())
    # Chance could explain these repeats column by column, but not why all counts share a factor.
    # Nor is it any comfort where θ has an entry for nearly every distinct row.
    is_regular = np.gcd.reduce(census.counts.astype(np.int64)) > 1
    can_memorise = census.is_whole and 2 * plan.size > len(extra) and share >= MIN_SHARE
    if len(extra) >= MIN_REPEATED_ROWS and (is_regular or can_memorise):
        return share
    usual = np.argsort(extra)[:-COMMON_ROWS]
    strata = (census.targets[usual] * classes).astype(np.intp)
    ample = np.bincount(strata, extra[usual] > 0) >= MIN_COPIED_ROWS - COMMON_ROWS
    shares = np.bincount(strata, extra[usual]) / np.bincount(strata, census.counts[usual]).clip(1)
    most = max(shares[ample].max(initial=0), extra[usual].sum() / census.counts[usual].sum())
    return share if most >= MIN_SHARE and most >= MIN_SHARE + _by_chance(problem, plan) else 0.0


def is_few_by_nature(problem: Problem) -> bool:
    """Whether a sample shows only a few distinct features, each with various targets."""
    sample = problem.draw(SAMPLE_ROWS)
    census = Census.of(sample)
    return len(census.groups) < sample.rows / 20 and not _targets_agree(census)


def is_totalled(census: Census) -> bool:
    """Whether each combination of the features has one row for each of a few outcomes."""
    rows = len(census.keys)
    repeats = 1 - len(census.groups) / rows
    is_discrete = len(np.unique(census.targets)) <= rows / 2
    return bool(census.counts.max() == 1 and repeats >= MIN_TOTALLED_SHARE and is_discrete)


def _targets_agree(census: Census) -> bool:
    counts = census.counts
    sizes, agreeing = np.add.reduceat([counts, counts * (counts - 1)], census.groups, axis=1)
    repeated = sizes > 1
    within = 1 - (agreeing[repeated] / (sizes * (sizes - 1))[repeated]).mean()
    return bool(within <= MAX_DISAGREEMENT * (1 - _frequencies(census.targets).mean()))


def _by_chance(problem: Problem, plan: Plan) -> float:
    """The share of rows that would repeat another's features if columns were independent."""
    if plan.has_text:
        return 0.0
    design, positions = problem.draw(SAMPLE_ROWS).design, defaultdict(list)
    for position, owners in enumerate(plan.owners):
        if len(owners) == 1:
            positions[owners].append(position)
    expected = np.full(design.rows, problem.observations)
    for own in positions.values():
        expected *= _frequencies(design.only(np.array(own)).row_hashes())
    expected = expected.clip(1e-9)
    return float(1 + (np.expm1(-expected) / expected).mean())


def _frequencies(values: Floats) -> Floats:
    """The share of the values that equal each."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    rows = len(values)
    # A value that came up once may be far rarer than that, as the number of equal pairs shows.
    rare = min(float(counts @ (counts - 1)) / rows**2, 1 / rows)
    return np.where(counts > 1, counts / rows, rare)[inverse]
