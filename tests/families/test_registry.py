"""What holds for every family."""

from dataclasses import replace

import msgspec
import numpy as np
from numpy.testing import assert_allclose
from pytest import approx

from service.blocks import Source
from service.descent.basis import Basis
from service.descent.mean_loss import Extent, MeanLoss
from service.families import AnyFamily
from tests.families.examples import every_family, rows_of


def mean_loss(family, block):
    source = Source.of([block])
    return MeanLoss(source, Extent.of(source), family, Basis.plain(block.design.width))


def baseline_of(family, block):
    if family.task == "regression":
        return [np.average(block.targets, weights=block.weights)]
    return np.bincount(block.targets.astype(int), block.weights) / block.total_weight


@every_family
def test_gradient_and_hessian_match_finite_differences(kind):
    loss = mean_loss(*rows_of(kind))
    theta, nudges = np.random.default_rng(1).normal(0, 0.5, loss.size), 1e-5 * np.eye(loss.size)
    pairs = [(loss.evaluate(theta + nudge), loss.evaluate(theta - nudge)) for nudge in nudges]
    slopes, curvatures = ([(up[i] - down[i]) / 2e-5 for up, down in pairs] for i in (0, 1))
    assert_allclose(loss.evaluate(theta)[1], slopes, atol=1e-8)
    assert_allclose(loss.hessian(theta).cores[0], curvatures, atol=1e-8)


@every_family
def test_a_hessian_product_is_the_change_in_the_slopes_and_within_the_bound(kind):
    family, block = rows_of(kind)
    scores, changes = (
        np.random.default_rng(1).normal(size=(2, family.outputs, block.rows)).squeeze()
    )
    up, down = (
        family.losses_and_slopes(block.targets, scores + h * changes) for h in (1e-6, -1e-6)
    )
    product = family.hessian_product(block.targets, scores, changes)
    assert_allclose(product, (up[1] - down[1]) / 2e-6, atol=1e-6)
    assert up[0].min() >= 0
    assert 0 <= family.curvatures(block.targets, scores).max() <= family.max_curvature


@every_family
def test_metrics_add_up_over_blocks_and_agree_with_the_loss(kind):
    family, block = rows_of(kind)
    loss, baseline = mean_loss(family, block), baseline_of(family, block)
    theta = np.random.default_rng(1).normal(0, 0.5, loss.size)
    whole, first, rest = (
        family.evaluate(part, part.scores(loss.basis.coefficients(theta)), baseline)
        for part in (block, block.take(slice(70)), block.take(slice(70, None)))
    )
    assert (first + rest).loss == approx(whole.loss) == loss.evaluate(theta)[0]
    assert (first + rest).baseline_loss == approx(whole.baseline_loss)


@every_family
def test_the_baseline_is_the_best_constant(kind):
    family, block = rows_of(kind)
    block, baseline = replace(block, offsets=None), baseline_of(family, block)
    scores = family.central_score(baseline)
    if family.task == "classification":
        scores = np.log(baseline) if family.outputs > 1 else np.log(baseline[1] / baseline[0])
    scores = np.multiply.outer(scores, np.ones(block.rows))
    found = family.evaluate(block, scores, baseline)
    assert found.loss == approx(found.baseline_loss)
    assert_allclose(
        family.losses_and_slopes(block.targets, scores)[1] @ block.weights, 0, atol=1e-9
    )


@every_family
def test_it_is_stored_by_name(kind):
    family, _ = rows_of(kind)
    assert msgspec.to_builtins(family)["name"] == family.name or family.denominator == "trials"
    assert msgspec.json.decode(msgspec.json.encode(family), type=AnyFamily) == family
