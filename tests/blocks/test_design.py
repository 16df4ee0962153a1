from dataclasses import fields

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array

from service.blocks import Block, Design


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


@pytest.mark.parametrize("sizes", [[30], [3, 40], [9, 2, 25, 12], [4, 3, 2, 5]], ids=str)
@pytest.mark.parametrize("flaw", [None, "a 2", "a gap", "overlap"])
def test_products_with_levels(sizes, flaw):
    random = np.random.default_rng(0)
    cells = np.hstack([np.eye(size + 2)[random.integers(1, size + 1, size=5000)] for size in sizes])
    cells[7] *= {"a 2": 2, "a gap": 0}.get(flaw, 1)
    if flaw == "overlap":
        cells[7] = np.arange(cells.shape[1]) < len(sizes)
    design, weights = Design(random.random((3, 5000)), csr_array(cells)), random.random(5000)
    design.dense[0] = 1
    plain = np.hstack([design.dense.T, cells])
    np.testing.assert_allclose(design.gram(weights), plain.T * weights @ plain)
    np.testing.assert_allclose(design.gram(), plain.T @ plain)
    np.testing.assert_allclose(design.sums(weights), weights @ plain)
    np.testing.assert_allclose(
        design.scores(weights[: design.width]), plain @ weights[: design.width]
    )


def test_no_field_of_a_block_is_lost():
    names = [field.name for field in fields(Block)][1:]
    by_row = {name: np.arange(6.0) + place for place, name in enumerate(names)}
    block = Block(Design(np.ones((2, 6))), **by_row)
    again = Block.join([block.take(slice(2)), block.take(np.arange(2, 6))]).only(np.array([0]))
    for name in names:
        assert getattr(again, name).tolist() == by_row[name].tolist()
