"""Products of quantities, and how they change when each quantity is shifted and stretched."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from service.blocks import Floats

# The indexes of the quantities that are multiplied, in order: (0, 0, 1) is a²·b, and () is 1.
Monomial = tuple[int, ...]


def count_products(quantities: int, degree: int) -> int:
    return math.comb(quantities + degree, degree) - 1


def products(indexes: Sequence[int], degree: int) -> list[Monomial]:
    """Those of degree 2 and up: a², a·b, b², a³, …"""
    return [m for d in range(2, degree + 1) for m in combinations_with_replacement(indexes, d)]


def spell(monomial: Monomial, names: Sequence[str]) -> str:
    powers = {index: monomial.count(index) for index in monomial}
    return "*".join([f"{names[i]}^{n}" if n > 1 else names[i] for i, n in powers.items()])


@np.errstate(all="ignore")
def expand(
    monomials: Sequence[Monomial], stretch: NDArray[Any], shift: NDArray[Any]
) -> tuple[NDArray[Any], tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Each monomial of (stretch·x + shift) as a polynomial in x, in doubles or in exact fractions.

    Gives the coefficients, and for each the positions of its term and of the monomial expanded.
    `stretch` and `shift` may have a row for each of several changes.
    """
    size, position = len(monomials), {monomial: at for at, monomial in enumerate(monomials)}
    # Each is an earlier one times a quantity. They come by degree, so their keys are in order.
    parents = np.array([-1, *(position[each[:-1]] for each in monomials[1:])])
    lasts = np.array([0, *(each[-1] for each in monomials[1:])])
    keys = parents * size + lasts
    values, terms, owners = (
        np.ones((*stretch.shape[:-1], 1), stretch.dtype),
        *np.zeros((2, 1), np.intp),
    )
    found = [(values, terms, owners)]
    while len(new := np.flatnonzero((parents >= owners[0]) & (parents <= owners[-1]))):
        starts = owners.searchsorted(parents[new])
        counts = owners.searchsorted(parents[new], "right") - starts
        own = np.arange(counts.sum()) + (starts + counts - counts.cumsum()).repeat(counts)
        values, terms, owners = values[..., own], terms[own], new.repeat(counts)
        raised = keys.searchsorted(terms * size + lasts[owners])
        addends = np.hstack([values * each[..., lasts[owners]] for each in (shift, stretch)])
        cells = np.append(owners * size + terms, owners * size + raised)
        order = cells.argsort(kind="stable")
        firsts = np.flatnonzero(np.diff(cells[order], prepend=-1))
        values = np.add.reduceat(addends[..., order], firsts, axis=-1)
        owners, terms = np.divmod(cells[order[firsts]], size)
        found.append((values, terms, owners))
    values, terms, owners = map(np.hstack, zip(*found, strict=True))
    return values, (terms, owners)


def expansions(monomials: Sequence[Monomial], stretches: Floats, shifts: Floats) -> list[csr_array]:
    """`expand` as matrices, from coefficients on the changed monomials to those on plain ones."""
    values, (terms, owners) = expand(monomials, stretches, shifts)
    size, order = len(monomials), terms.argsort(kind="stable")
    starts = terms[order].searchsorted(np.arange(size + 1))
    return [csr_array((each[order], owners[order], starts.copy()), (size, size)) for each in values]
