import numpy as np
import pytest
from scipy.special import expit

from service.descent.line_search import Line
from service.descent.objective import Point


def line(cost, slope):
    def at(theta):
        return Point(theta, cost(theta[0]), np.array([slope(theta[0])]))

    return Line(at, at(np.zeros(1)), np.ones(1), slope(0), rounding=0)


@pytest.mark.parametrize("bend", [0.03, 0.2, 0.6])
def test_a_shortened_step_goes_on_to_a_sharp_bend(bend):
    """As where a far row, which had no loss, comes to be on the wrong side."""
    hinged = line(
        lambda t: np.logaddexp(0, 2000 * (t - bend)) / 20 - t,
        lambda t: 100 * expit(2000 * (t - bend)) - 1,
    )

    assert hinged.up_to_bend(hinged.search(1.0)).length == pytest.approx(bend, abs=0.005)


def test_a_step_on_an_exponential_tail_doubles_until_the_cost_would_rise():
    tail = line(lambda t: np.exp(-t) + 1e-9 * t**2, lambda t: 2e-9 * t - np.exp(-t))

    assert tail.along_tail(tail.search(1.0)).length == 16


def test_newtons_step_on_a_parabola_is_left_as_it_is():
    bowl = line(lambda t: (t - 1) ** 2, lambda t: 2 * (t - 1))

    assert bowl.along_tail(bowl.search(1.0)).length == 1
