"""Levels that never have one of the outcomes, so that their θ has no finite best value."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse.linalg import spsolve

from service.blocks import Block, Floats, Mask
from service.descent.basis import Basis
from service.descent.holding import MAX_SEPARATED_SHARE
from service.descent.mean_loss import MeanLoss
from service.descent.penalty import PenaltyMatrix
from service.families import Family
from service.features.indicators import Indicators
from service.features.plan import Plan
from service.training.problem import Problem

# A row whose score is this far out has a loss that rounds away.
SATURATING_SCORE = 40.0
# Of the most curvature that their rows could have.
PIN_SHARE = 1e-4


@dataclass(frozen=True)
class OneSided:
    plan: Plan
    family: Family
    indicators: Indicators
    # The observations in each group with each outcome, as (groups, outcomes).
    counts: Floats

    @staticmethod
    def among(problem: Problem, plan: Plan, indicators: Indicators) -> OneSided | None:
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

    def are_most_rows(self, problem: Problem) -> bool:
        """Whether their rows are too many for their terms alone to be held back."""
        if self.family.task != "classification":
            return False
        members = self.indicators.matrix[self.groups].sum(axis=0)
        weight = problem.source.reduce(partial(_weight_in, members))
        return weight > MAX_SEPARATED_SHARE * problem.extent.weight

    def penalty(self) -> PenaltyMatrix:
        """A ridge on their entries alone."""
        used = abs(self.indicators.matrix[self.groups]).sum(axis=0)[self.plan.positions]
        return PenaltyMatrix(self.plan.penalty.diagonal * (used > 0))

    def push(self, loss: MeanLoss) -> Floats:
        """The change in θ that saturates their rows. A descent would take a step for each unit."""
        changes = self.indicators.matrix.T @ (self.lacking @ self.family.shunning())
        push, null = self._as_theta(changes, loss.basis), loss.bound().inverses[0].null
        # No step would ever take back a part along which terms are collinear.
        return np.asarray(SATURATING_SCORE * (push - null @ (null.T @ push)).T.ravel())

    def pins(self, loss: MeanLoss) -> Floats:
        """A trace of curvature for the rows that get a `push`, lest rounding error move them.

        Each is a group's mean row, so it has no part in a direction in which terms are collinear.
        """
        groups, outcomes = np.nonzero(self.lacking)
        moves = self._as_theta(self.indicators.matrix[groups].T.toarray(), loss.basis).T
        sums = np.dot(moves, loss.bound().cores[0])
        sums *= np.sqrt(PIN_SHARE / np.vecdot(sums, moves))[:, None]
        by_output = self.family.shunning()[outcomes]
        if self.family.outputs > 1:
            by_output = by_output - by_output.mean(axis=1, keepdims=True)
        return np.asarray(by_output[:, :, None] * sums[:, None]).reshape(len(groups), -1)

    def _as_theta(self, changes: Floats, basis: Basis) -> Floats:
        """Both have a column for each change."""
        positions = self.plan.positions
        found = spsolve(basis.matrix[positions].tocsc(), changes[positions])
        return np.asarray(found).reshape(len(positions), -1)


def _outcome_sums(family: Family, block: Block) -> Floats:
    outcomes = family.outcomes(block.targets).astype(np.float64)
    return block.design.sums(outcomes if block.counts is None else outcomes * block.counts)


def _weight_in(members: Floats, block: Block) -> float:
    """`members` gives each row the number of groups that it is in."""
    return float(block.weighted(block.design.scores(members).round().clip(max=1)).sum())
