import numpy as np
import pytest
from scipy.sparse import random_array

from service.blocks import Design


@pytest.mark.parametrize("density", [None, 0.5, 0.002])
def test_products_equal_those_of_the_plain_matrix(density):
    random = np.random.default_rng(0)
    dense = random.uniform(-1, 1, (3, 1500))
    sparse = density and random_array((1500, 200), density=density, format="csr", rng=random)
    design = Design(dense, sparse)
    plain = np.hstack([dense.T, sparse.toarray()]) if density else dense.T
    coefficients, weights = random.normal(size=(4, design.width)), random.random((4, 1500))

    np.testing.assert_allclose(design.scores(coefficients), coefficients @ plain.T)
    np.testing.assert_allclose(design.scores(coefficients[0]), plain @ coefficients[0])
    np.testing.assert_allclose(design.sums(weights), weights @ plain)
    np.testing.assert_allclose(design.squares(weights), weights @ plain**2)
    np.testing.assert_allclose(design.gram(), plain.T @ plain, atol=1e-11)
    np.testing.assert_allclose(design.gram(weights[0]), plain.T * weights[0] @ plain, atol=1e-11)
