import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from service.blocks import Block, Design
from service.families.binomial import Binomial
from service.families.multinomial import Multinomial


def test_the_logistic_loss_keeps_its_digits_at_any_score():
    scores = np.array([-1e300, -800, -50, 0, 50, 800, 1e300])
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        losses, slopes = Binomial().losses_and_slopes(np.zeros(7), scores)
        probabilities = Binomial().response(scores)
    np.testing.assert_allclose(losses, np.logaddexp(0, scores), rtol=1e-15)
    np.testing.assert_allclose(slopes, [0, 0, np.exp(-50), 0.5, 1, 1, 1], rtol=1e-15)
    np.testing.assert_allclose(probabilities, [slopes[::-1], slopes], rtol=1e-15)


def test_softmax_does_not_overflow():
    scores = np.array([[1e300, -900.0], [0, 0], [-1e300, 900]])
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        losses, _ = Multinomial(3).losses_and_slopes(np.array([0.0, 0.0]), scores)
    assert losses.tolist() == [0, 1800]


@pytest.mark.parametrize(("centre", "spread"), [(0, 3), (-60, 1), (39, 0.5), (0, 500)])
def test_the_logistic_total_of_many_rows_keeps_its_digits(centre, spread):
    random = np.random.default_rng(0)
    targets = random.integers(2, size=5003).astype(float)
    against = random.normal(centre, spread, 5003)
    block = Block(Design(np.ones((1, 5003))), targets)

    total, slopes = Binomial().total_loss_and_slopes(block, against * (1 - 2 * targets))

    assert_allclose(total, np.logaddexp(0, against).sum(), rtol=1e-13)
    assert_allclose(slopes, (1 - 2 * targets) * expit(against), rtol=1e-12, atol=1e-300)
