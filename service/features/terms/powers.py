"""Products of quantities, and how they change when each quantity is shifted and stretched."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations_with_replacement
from typing import Any

from scipy.sparse import csr_array

# The indexes of the quantities that are multiplied, in order: (0, 0, 1) is a²·b, and () is 1.
Monomial = tuple[int, ...]


def count_products(quantities: int, degree: int) -> int:
    return math.comb(quantities + degree, degree) - 1


def products(indexes: Sequence[int], degree: int) -> list[Monomial]:
    """Those of degree 2 and up: a², a·b, b², a³, …"""
    return [m for d in range(2, degree + 1) for m in combinations_with_replacement(indexes, d)]


def spell(monomial: Monomial, names: Sequence[str]) -> str:
    factors = (names[i] + (f"^{n}" if n > 1 else "") for i, n in Counter(monomial).items())
    return "*".join(factors)


def expand[Number: float | Fraction](
    monomials: Sequence[Monomial], stretch: Sequence[Number], shift: Sequence[Number]
) -> dict[Monomial, dict[Monomial, Number]]:
    """Each monomial of (stretch·x + shift) as a polynomial in x. The first must be ()."""
    polynomials: dict[Monomial, dict[Monomial, Any]] = {(): {(): 1}}
    for monomial in monomials[1:]:
        last = monomial[-1]
        polynomial: dict[Monomial, Any] = defaultdict(int)
        for term, coefficient in polynomials[monomial[:-1]].items():
            polynomial[(*term, last)] += coefficient * stretch[last]
            polynomial[term] += coefficient * shift[last]
        polynomials[monomial] = polynomial
    return polynomials


def expansion(
    monomials: Sequence[Monomial], stretch: Sequence[float], shift: Sequence[float]
) -> csr_array:
    """`expand` as a matrix, from coefficients on the changed monomials to those on plain ones."""
    position = {monomial: index for index, monomial in enumerate(monomials)}
    entries = [
        (float(coefficient), position[term], position[monomial])
        for monomial, polynomial in expand(monomials, stretch, shift).items()
        for term, coefficient in polynomial.items()
    ]
    values, rows, columns = zip(*entries, strict=True)
    return csr_array((values, (rows, columns)), shape=(len(monomials),) * 2)
