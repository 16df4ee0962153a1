import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from service.descent.inverse import inverse_root
from service.training.shapes.blockwise import Blockwise, times
from service.training.shapes.inverses import Separable, Spectrum, Whole


def definite(size, seed):
    root = np.random.default_rng(seed).standard_normal((size, 2 * size))
    return root @ root.T


@pytest.mark.parametrize("size", [1, 7, 97, 301])
def test_the_inverse_root_whitens_its_matrix(size):
    matrix = definite(size, size)
    root = inverse_root(matrix)
    assert_allclose(root @ matrix @ root.T, np.eye(size), atol=1e-12)
    assert not np.triu(root, 1).any()


def test_a_pair_of_independent_columns_is_inverted_exactly_by_its_sides():
    grams, margins = [definite(4, 0), definite(6, 1)], [definite(4, 2), definite(6, 3)]
    whole = Whole.of(np.kron(*grams) / 3, 0.2 * np.kron(*margins))
    separable = Separable.of(*map(Spectrum.of, grams, margins, strict=True), total=3, strength=0.2)
    values = np.random.default_rng(4).standard_normal((2, 24))
    assert_allclose(times(separable.factor, values), times(whole.factor, values), atol=1e-12)
    assert separable.freedom == approx(whole.freedom)


@pytest.mark.parametrize("outputs", [(), (3,)])
def test_blocks_of_every_kind_multiply_as_their_matrix(outputs):
    random, sizes = np.random.default_rng(0), [1, 3, 3, 16, 17, 70, 5, 4]
    positions = np.split(random.permutation(130)[: sum(sizes)], np.cumsum(sizes[:-1]))
    blocks = [(root := random.normal(size=(n, n))) @ root.T for n in sizes]
    blocks[-1] = np.diag(blocks[-1].diagonal())
    matrix, values = np.zeros((130, 130)), random.normal(size=(*outputs, 130))
    for own, block in zip(positions, blocks, strict=True):
        matrix[np.ix_(own, own)] = block
    factors = [*blocks[:-2], lambda own: own @ blocks[-2], blocks[-1].diagonal()]

    assert_allclose(Blockwise(130, zip(positions, factors, strict=True))(values), values @ matrix)
