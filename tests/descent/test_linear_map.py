import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import block_diag, csr_array, eye_array, random_array, vstack

from service.descent.linear_map import LinearMap


@pytest.mark.parametrize("corner", [1, 400])
@pytest.mark.parametrize("runs", [[], [5], [300], [200, 3, 4000]])
@pytest.mark.parametrize("outputs", [(), (2,), (50,)])
def test_it_has_the_products_of_its_matrix(corner, runs, outputs):
    random = np.random.default_rng(corner)
    # Each run is followed by a mix of its entries, as a factor is by its unknown level.
    factors = [vstack([eye_array(n), random.random((1, n))]) for n in runs]
    first = random_array((corner, corner), density=2 / (corner + 1), rng=random)
    matrix = csr_array(block_diag([first, *factors]))
    sums, theta = (random.normal(size=(*outputs, n)) for n in matrix.shape)

    found = LinearMap(matrix)

    assert_allclose(found.forward(theta), (matrix @ theta.T).T, atol=1e-12, strict=True)
    assert_allclose(found.backward(sums), (matrix.T @ sums.T).T, atol=1e-12, strict=True)
