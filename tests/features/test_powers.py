from fractions import Fraction

import numpy as np
import pytest

from service.features.terms.powers import expand, products


@pytest.mark.parametrize("seed", range(8))
def test_an_expansion_has_exactly_the_values_of_the_changed_monomials(seed):
    random = np.random.default_rng(seed)
    count, degree = int(random.integers(1, 5)), int(random.integers(1, 6))
    # A date is not multiplied.
    multiplied = [index for index in range(count) if random.random() < 0.8]
    monomials = [(), *((index,) for index in range(count)), *products(multiplied, degree)]
    x, stretch, shift = random.integers(-50, 50, (3, count)).astype(object) * Fraction(1, 7)
    plain, changed = (
        np.array([each[list(monomial)].prod() for monomial in monomials])
        for each in (x, stretch * x + shift)
    )
    shares, (terms, owners) = expand(monomials, stretch, shift)
    found = np.zeros(len(monomials), object)
    np.add.at(found, owners, shares * plain[terms])
    assert found.tolist() == changed.tolist()
