import numpy as np
import pytest

from service.blocks import Block, Design, Source
from service.descent.basis import Basis
from service.descent.mean_loss import Extent, MeanLoss
from service.families.family import loss_for


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_gradient_and_hessian_match_finite_differences(classes):
    random = np.random.default_rng(classes)
    dense = np.vstack([np.ones(50), random.uniform(-1, 1, (2, 50))])
    targets = random.integers(classes, size=50) * 1.0 if classes else random.normal(size=50)
    source = Source.of([Block(Design(dense), targets, random.random(50))])
    cost = MeanLoss(source, Extent.of(source), loss_for(classes), Basis.plain(3))
    theta, nudges = random.normal(size=cost.size), 1e-5 * np.eye(cost.size)

    pairs = [(cost.evaluate(theta + nudge), cost.evaluate(theta - nudge)) for nudge in nudges]
    slopes = [(up[0] - down[0]) / 2e-5 for up, down in pairs]
    curvatures = [(up[1] - down[1]) / 2e-5 for up, down in pairs]
    np.testing.assert_allclose(cost.evaluate(theta)[1], slopes, atol=1e-9)
    np.testing.assert_allclose(cost.hessian(theta).cores[0], curvatures, atol=1e-9)


def test_the_logistic_loss_keeps_its_digits_at_any_score():
    scores = np.array([-1e300, -800, -50, 0, 50, 800, 1e300])
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        losses, slopes = loss_for(2).losses_and_slopes(np.zeros(7), scores)
        probabilities = loss_for(2).response(scores)
    np.testing.assert_allclose(losses, np.logaddexp(0, scores), rtol=1e-15)
    np.testing.assert_allclose(slopes, [0, 0, np.exp(-50), 0.5, 1, 1, 1], rtol=1e-15)
    np.testing.assert_allclose(probabilities, [slopes[::-1], slopes], rtol=1e-15)


def test_softmax_does_not_overflow():
    scores = np.array([[1e300, -900.0], [0, 0], [-1e300, 900]])
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        losses, _ = loss_for(3).losses_and_slopes(np.array([0.0, 0.0]), scores)
    assert losses.tolist() == [0, 1800]
