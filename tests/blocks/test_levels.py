from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array, random_array

from service.blocks import Design
from service.blocks.slots import Slots


@pytest.mark.parametrize("sizes", [[4], [2, 5], [3, 1, 6, 4], [9, 2, 60, 4, 3, 7, 2]])
@pytest.mark.parametrize("outputs", [(), (1,), (3,)])
@pytest.mark.parametrize("terms", [1, 4, 40])
@pytest.mark.parametrize("form", [csr_array, Slots.of])
def test_an_indexed_design_has_the_products_of_its_matrix(sizes, outputs, terms, form):
    random, rows = np.random.default_rng(terms), 5000
    # Each factor's first and last levels have no row.
    levels = np.hstack([np.eye(n + 2)[1 + random.integers(n, size=rows)] for n in sizes])
    dense = np.vstack([np.ones(rows), random.uniform(-1, 1, (terms - 1, rows))])
    design, matrix = Design(dense, form(csr_array(levels))).indexed(), np.hstack([dense.T, levels])
    theta, values = (random.normal(size=(*outputs, n)) for n in (design.width, rows))
    weights = random.random(rows)

    assert design.levels
    for found, expected in [
        (design.scores(theta), theta @ matrix.T),
        (design.sums(values), values @ matrix),
        (design.gram(weights), matrix.T * weights @ matrix),
        (design.gram(), matrix.T @ matrix),
        (design.take(slice(9)).scores(theta), theta @ matrix[:9].T),
        (design.take(slice(9)).sums(values[..., :9]), values[..., :9] @ matrix[:9]),
        (Design.join([design.take(np.array([7, 2])), design]).to_rows()[:3], matrix[[7, 2, 0]]),
    ]:
        assert_allclose(found, expected, atol=1e-10, strict=True)


@pytest.mark.parametrize("sizes", [[40], [9, 2, 60, 4, 3]])
def test_crossed_grams_have_the_product_of_each_two_weights(sizes):
    random, rows = np.random.default_rng(0), 6000
    levels = np.hstack([np.eye(n)[random.integers(n, size=rows)] for n in sizes])
    dense, factors = random.uniform(-1, 1, (3, rows)), random.random((3, rows))
    dense[0] = 1
    design, matrix = Design(dense, csr_array(levels)).indexed(), np.hstack([dense.T, levels])

    blocks = design.crossed_grams(factors).reshape(3, design.width, 3, design.width)

    for k, other in permutations(range(3), 2):
        expected = matrix.T * (factors[k] * factors[other]) @ matrix
        assert_allclose(blocks[k, :, other], expected, atol=1e-10)


def test_many_vectors_meet_a_wide_sparse_matrix():
    random = np.random.default_rng(0)
    sparse = random_array((50, 6000), density=0.01, format="csr", rng=random)
    design = Design(np.ones((1, 50)), sparse)
    theta, values, matrix = random.random((30, 6001)), random.random((30, 50)), design.to_rows()

    assert_allclose(design.scores(theta), theta @ matrix.T)
    assert_allclose(design.sums(values), values @ matrix)
