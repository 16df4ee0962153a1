import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from service.blocks import Design


@pytest.mark.parametrize("sizes", [[4], [2, 5], [3, 1, 6, 4], [9, 2, 60, 4, 3, 7, 2]])
@pytest.mark.parametrize("outputs", [(), (1,), (3,)])
@pytest.mark.parametrize("terms", [1, 4, 20])
def test_an_indexed_design_has_the_products_of_its_matrix(sizes, outputs, terms):
    random, rows = np.random.default_rng(terms), 2500
    # Each factor's first and last levels have no row.
    levels = np.hstack([np.eye(n + 2)[1 + random.integers(n, size=rows)] for n in sizes])
    dense = random.uniform(-1, 1, (terms, rows))
    design, matrix = Design(dense, csr_array(levels)).indexed(), np.hstack([dense.T, levels])
    theta, values = (random.normal(size=(*outputs, n)) for n in (design.width, rows))
    weights = random.random(rows)

    assert design.levels
    for found, expected in [
        (design.scores(theta), theta @ matrix.T),
        (design.sums(values), values @ matrix),
        (design.gram(weights), matrix.T * weights @ matrix),
        (design.gram(), matrix.T @ matrix),
        (design.take(slice(9)).scores(theta), theta @ matrix[:9].T),
    ]:
        assert_allclose(found, expected, atol=1e-10, strict=True)
