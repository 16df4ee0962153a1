"""The solvers on bare blocks, against scipy's optimiser and the conditions for an optimum."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.optimize import minimize

from service.blocks import Block, Design, Source
from service.descent import mean_loss, newton
from service.descent.basis import Basis
from service.descent.gradient import BatchDescent, MiniBatchDescent
from service.descent.history import CancelledError, History
from service.descent.least_squares import FactoredLoss, GramFactor
from service.descent.loop import Limits, Stop, descend
from service.descent.mean_loss import Extent, MeanLoss
from service.descent.objective import Objective
from service.descent.penalty import Penalty, PenaltyMatrix
from service.families.binomial import Binomial
from service.families.gaussian import Gaussian
from tests.families.examples import every_family, rows_of

# No penalty on the intercept, a ridge on one entry, and first differences on the others.
SMOOTH = PenaltyMatrix.of_blocks([np.array([0.0, 1]), np.diff(np.eye(4), axis=0)])
LIMITS = Limits(iterations=20_000, tolerance=1e-9)


def objective_of(family, block, penalty=None, matrix=None):
    source = Source.of([block.take(slice(60)), block.take(slice(60, None))])
    basis = Basis.plain(block.design.width)
    loss = MeanLoss(
        source, Extent.of(source), family, replace(basis, penalty=matrix or basis.penalty)
    )
    return Objective(loss, penalty or Penalty())


def solved(objective, solver="auto", limits=LIMITS):
    if solver == "auto":
        return descend(newton.iterates(objective), limits, History())
    descent = BatchDescent(objective) if solver == "gd" else MiniBatchDescent(objective, 50, seed=0)
    iterates = descent.iterates(objective.loss.origin(), descent.safe_rate())
    return descend(iterates, limits, History())


def least_cost(objective):
    def cost_and_gradient(theta):
        return (point := objective.at(theta)).cost, point.gradient

    return minimize(cost_and_gradient, objective.loss.origin(), jac=True, tol=1e-12).fun


@every_family
@pytest.mark.parametrize("solver", ["auto", "gd", "sgd"])
@pytest.mark.parametrize(("l2", "matrix"), [(0, None), (5, None), (30, SMOOTH)])
def test_each_solver_reaches_the_least_cost(kind, solver, l2, matrix):
    objective = objective_of(*rows_of(kind, width=6), Penalty(l2), matrix)
    outcome = solved(objective, solver, replace(LIMITS, tolerance=1e-6))
    assert outcome.stop is Stop.CONVERGED
    assert outcome.last.cost == approx(least_cost(objective), rel=1e-9)


@every_family
@pytest.mark.parametrize("matrix", [None, SMOOTH])
def test_newton_needs_no_whole_hessian(kind, matrix, monkeypatch):
    objective = objective_of(*rows_of(kind, width=6), Penalty(5), matrix)
    exact = solved(objective).last.cost
    monkeypatch.setattr(mean_loss, "MAX_EXACT", 1)
    assert not objective.loss.exact
    assert solved(objective).last.cost == approx(exact, rel=1e-12)


@every_family
def test_the_lasso_ends_where_no_entry_gains_by_moving(kind):
    objective = objective_of(*rows_of(kind, width=12), Penalty(l2=1, l1=20))
    theta = solved(objective).last.theta
    gradient, rates, used = objective.at(theta).gradient, objective.lasso, theta != 0
    assert 1 < used.sum() < len(theta)
    assert_allclose(gradient[used], -(rates * np.sign(theta))[used], atol=1e-8)
    assert (np.abs(gradient) <= rates + 1e-8).all()


def test_a_block_of_the_penalty_gives_the_closed_form():
    family, block = rows_of(Gaussian, width=6)
    x, root = block.design.dense * np.sqrt(block.weights), np.diff(np.eye(6), axis=0)[2:]
    matrix = np.diag([0, 1, 0, 0, 0, 0]) + root.T @ root
    y = (block.targets - block.offsets) * np.sqrt(block.weights)
    theta = solved(objective_of(family, block, Penalty(30), SMOOTH)).last.theta
    assert_allclose(theta, np.linalg.solve(x @ x.T + 30 * matrix, x @ y), rtol=1e-10)


def test_a_part_of_the_penalty_is_the_whole_with_the_rest_at_zero():
    family, block = rows_of(Gaussian, width=6)
    whole, kept = objective_of(family, block, Penalty(30), SMOOTH), np.array([0, 1, 3, 4])
    theta = np.array([1.0, 2, 0, 3, 5, 0])
    part = Objective(whole.loss.only(kept), Penalty(30))
    assert part.at(theta[kept]).cost == approx(whole.at(theta).cost)


def test_a_factor_of_the_rows_gives_the_same_loss_as_the_rows():
    loss = objective_of(*rows_of(Gaussian)).loss
    factor = GramFactor.of(loss.source, 0.3)
    factored = FactoredLoss(
        loss.source, loss.extent, loss.family, loss.basis, make_factor=lambda: factor
    )
    for ours, theirs in zip(factored.evaluate(np.ones(4)), loss.evaluate(np.ones(4)), strict=True):
        assert_allclose(ours, theirs, rtol=1e-12)


def test_separated_classes_are_told_and_a_penalty_settles_them():
    x = np.linspace(-1, 1, 100)
    block = Block(Design(np.array([np.ones(100), x])), (x > 0) * 1.0)
    assert solved(objective_of(Binomial(), block)).stop is Stop.SEPARATED
    assert solved(objective_of(Binomial(), block, Penalty(1))).stop is Stop.CONVERGED


def test_the_loop_says_why_it_stopped():
    descent = BatchDescent(objective_of(*rows_of(Gaussian)))
    assert descend(descent.iterates(np.zeros(4), 5), LIMITS, History()).stop is Stop.DIVERGED
    slow = descend(descent.iterates(np.zeros(4), 1e-3), Limits(7, 1e-9), history := History())
    assert (slow.stop, history.costs()["iteration"]) == (Stop.ITERATIONS, list(range(8)))
    history.cancel()
    with pytest.raises(CancelledError):
        descend(descent.iterates(np.zeros(4), 1e-3), LIMITS, history)
