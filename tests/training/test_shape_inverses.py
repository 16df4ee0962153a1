import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from service.descent.inverse import inverse_root
from service.training.shapes.blockwise import times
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
