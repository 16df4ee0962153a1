"""Levels that never have one of the outcomes, so that their θ has no finite best value."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse.linalg import spsolve

from service.blocks import Block, Floats, Mask
from service.descent.basis import Basis
from service.descent.penalty import PenaltyMatrix
from service.families import Family
from service.features.indicators import Indicators
from service.features.plan import Plan
from service.training.problem import Problem

# A row whose score is this far out has a loss that rounds away.
SATURATING_SCORE = 36.0


@dataclass(frozen=True)
class OneSided:
    plan: Plan
    family: Family
    indicators: Indicators
    # The observations in each group with each outcome, as (groups, outcomes).
    counts: Floats

    @staticmethod
    def among(problem: Problem, plan: Plan, indicators: Indicators) -> "OneSided | None":
        """One cheap pass finds them."""
        if not indicators.names:
            return None
        sums = problem.source.reduce(partial(_outcome_sums, problem.family))
        found = OneSided(plan, problem.family, indicators, (indicators.matrix @ sums.T).round())
        return found if found.lacking.any() else None

    @property
    def lacking(self) -> Mask:
        """By group and outcome. Some outcomes may be absent from a group with no harm."""
        can_shun = self.family.shunning().any(axis=1)
        return np.asarray((self.counts == 0) & self.counts.any(axis=1, keepdims=True) & can_shun)

    @property
    def groups(self) -> list[int]:
        return list(np.flatnonzero(self.lacking.any(axis=1)).tolist())

    @property
    def columns(self) -> list[str]:
        return self.plan.in_order(self.indicators.columns[group] for group in self.groups)

    def penalty(self) -> PenaltyMatrix:
        """A ridge on their entries alone."""
        used = abs(self.indicators.matrix[self.groups]).sum(axis=0)[self.plan.positions]
        return PenaltyMatrix(self.plan.penalty.diagonal * (used > 0))

    def pushed(self, theta: Floats, basis: Basis) -> Floats:
        """θ with their rows saturated, which a descent would take a step for each unit to reach."""
        changes = self.indicators.matrix.T @ (self.lacking @ self.family.shunning())
        positions = self.plan.positions
        push: Floats = spsolve(basis.matrix[positions].tocsc(), changes[positions])
        return theta + SATURATING_SCORE * push.T.ravel()


def _outcome_sums(family: Family, block: Block) -> Floats:
    outcomes = family.outcomes(block.targets).astype(np.float64)
    return block.design.sums(outcomes if block.counts is None else outcomes * block.counts)
