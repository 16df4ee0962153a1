import numpy as np
import pytest
from numpy.testing import assert_allclose

from service.descent.continuation import foreseen


@pytest.mark.parametrize("l2", [0.3, 0.1, 0.01, 1e-4])
def test_a_path_that_is_straight_in_the_logarithm_is_foreseen(l2):
    def theta(strength):
        return np.array([1, -2]) - np.log(strength) * np.array([3, 0.5])

    assert_allclose(foreseen({each: theta(each) for each in (10, 1, 0.1)}, l2), theta(l2))


def test_a_path_that_nears_its_limit_is_not_overshot():
    path = {each: np.array([5.0 - each]) for each in (1, 0.1, 0.01)}

    assert_allclose(foreseen(path, 0.001), [4.999])
