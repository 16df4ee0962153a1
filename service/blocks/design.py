"""Rows as the solvers see them. Dense and sparse terms sit behind one type."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array, vstack

from service.blocks.levels import Levels
from service.blocks.products import dense_gram, products
from service.blocks.slots import Slots

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Selection = slice | NDArray[np.intp]

# A dense product beats a sparse one until fewer than one cell in this many is filled.
DENSE_ADVANTAGE = 20
SLAB_CELLS = 2**17
# In a dense product's multiplications: counting a row in a pair of groups, adding a dense cell to
# a table, the calls for a pair, and making a sparse cell dense.
PAIR_COST, LEVEL_COST, CALL_COST, FILL_COST = 75, 50, 1_000_000, 150
# With fewer rows, one sparse product is quicker than a call for each table of levels.
MIN_INDEXED_ROWS = 2000
CALL_ROWS = 2400
# A product with no more slots is over before SciPy's would have begun.
MAX_SMALL_CELLS = 2**13
# More vectors share one sparse product.
FEW_VECTORS = 4
# A dense product with fewer multiplications is over before the levels have been found.
SMALL_WORK = 2**25


@dataclass
class Design:
    """A design matrix X whose first column is all ones and whose cells lie in [-1, 1].

    `dense` is (terms, rows), so that each term is contiguous. `rest` is (rows, terms) and holds
    the terms that follow. Products use `np.dot`, which frees the GIL where `@` does not.
    """

    dense: Floats
    rest: csr_array | Slots | None = None
    # A quicker form of `rest`, which `indexed` adds.
    levels: Levels | None = None

    @staticmethod
    def join(designs: Sequence[Design]) -> Design:
        dense = np.hstack([design.dense for design in designs])
        slots = [design.rest for design in designs if isinstance(design.rest, Slots)]
        if len(slots) == len(designs):
            return Design(dense, Slots(np.hstack([each.columns for each in slots]), slots[0].width))
        parts = [design.sparse for design in designs if design.rest is not None]
        return Design(dense, vstack(parts, format="csr") if parts else None)

    def indexed(self) -> Design:
        """The same matrix, made ready for many passes."""
        if self.rest is None or self.levels or self.rows < MIN_INDEXED_ROWS:
            return self
        most = 1.5 * self.rest.nnz / (self.rows + CALL_ROWS)
        return replace(self, levels=self._levels_if(lambda tables: tables < most))

    def _levels_if(self, pays: Callable[[int], bool]) -> Levels | None:
        slots = Slots.of(self.rest) if isinstance(self.rest, csr_array) else self.rest
        return Levels.of(slots, pays) if slots else None

    @property
    def sparse(self) -> csr_array | None:
        """The `rest` as a matrix."""
        return self.rest.matrix if isinstance(self.rest, Slots) else self.rest

    @property
    def rows(self) -> int:
        return int(self.dense.shape[1])

    @property
    def width(self) -> int:
        return len(self.dense) + (0 if self.rest is None else int(self.rest.shape[1]))

    @property
    def cells(self) -> int:
        return self.dense.size + (0 if self.rest is None else int(self.rest.nnz))

    def scores(self, coefficients: Floats) -> Floats:
        """X·w: (..., width) to (..., rows)."""
        split = len(self.dense)
        scores: Floats = np.dot(coefficients[..., :split], self.dense)
        if coefficients.ndim == 1 and (quick := self._for_one_vector):
            quick.add_scores(coefficients[split:], scores)
        elif self.levels and coefficients.size <= FEW_VECTORS * self.width:
            for own, into in zip(coefficients[:, split:], scores, strict=True):
                self.levels.add_scores(own, into)
        elif self.sparse is not None:
            for some, product in products(self.sparse, coefficients[..., split:]):
                scores[some] += product
        return scores

    def sums(self, values: Floats) -> Floats:
        """Xᵀ·v: (..., rows) to (..., width)."""
        sums: Floats = np.dot(values, self.dense.T)
        if self.rest is None:
            return sums
        if values.ndim == 1 and (quick := self._for_one_vector):
            return np.concatenate([sums, quick.sums(values)])
        if self.levels and 0 < values.size <= FEW_VECTORS * self.rows:
            return np.hstack([sums, [*map(self.levels.sums, values)]])
        whole, split = np.empty((*values.shape[:-1], self.width)), len(self.dense)
        whole[..., :split] = sums
        for some, product in products(self._sparse_transposed, values):
            whole[..., split:][some] = product
        return whole

    @property
    def _for_one_vector(self) -> Levels | Slots | None:
        is_small = isinstance(slots := self.rest, Slots) and slots.nnz <= MAX_SMALL_CELLS
        return self.levels or (slots if is_small else None)

    def gram(self, weights: Floats | None = None) -> Floats:
        """Xᵀ·diag(weights)·X."""
        if self.rest is None:
            return dense_gram(self.dense, weights)
        if levels := self._levels_to_count():
            return levels.gram(self.dense, weights)
        if self.rows * self.width < DENSE_ADVANTAGE * self.cells:
            parts = (
                dense_gram(slab, None if weights is None else weights[rows])
                for rows, slab in self.slabs()
            )
            return sum(parts, np.zeros((self.width, self.width)))
        weighted = self._sparse_transposed
        if weights is not None:
            weighted = weighted.multiply(weights).tocsr()
        across = weighted @ self.dense.T
        corner = (weighted @ self.sparse).toarray()
        return np.block([[dense_gram(self.dense, weights), across.T], [across, corner]])

    def crossed_grams(self, factors: Floats) -> Floats:
        """Xᵀ·diag(fₖ·fₗ)·X in block (k, l), for each two different rows f of `factors`."""
        count, width = len(factors), self.width
        grams = np.zeros((count * width,) * 2)
        # Each two have their own calls, where one dense product serves them all.
        if self.rows * width**2 > SMALL_WORK // 4 and (levels := self._levels_to_count()):
            blocks = grams.reshape(count, width, count, width)
            for k, other in combinations(range(count), 2):
                own = levels.gram(self.dense, factors[k] * factors[other])
                blocks[k, :, other] = blocks[other, :, k] = own
            return grams
        for rows, slab in self.slabs():
            stacked = (factors[:, None, rows] * slab).reshape(count * width, -1)
            grams += np.dot(stacked, stacked.T)
        return grams

    def _levels_to_count(self) -> Levels | None:
        """None where another product is quicker."""
        is_small = self.rows < MIN_INDEXED_ROWS and self.rows * self.width**2 < SMALL_WORK
        if self.rest is None or is_small:
            return None
        levels = self.levels or self._levels_if(self._counting_is_quicker)
        return levels if levels and self._counting_is_quicker(len(levels.tables)) else None

    def _counting_is_quicker(self, tables: int) -> bool:
        pairs = 2 * tables * (tables - 1)
        counting = PAIR_COST * (1 + 2 * pairs) + LEVEL_COST * (tables + 1) * len(self.dense)
        multiplying = (self.width - len(self.dense)) * (self.width + len(self.dense) + FILL_COST)
        return CALL_COST * pairs < (multiplying - counting) * self.rows

    def squares(self, weights: Floats) -> Floats:
        """The diagonal of `gram`: (..., rows) to (..., width)."""
        return self.squared().sums(weights)

    def squared(self) -> Design:
        return Design(self.dense**2, None if self.sparse is None else _squared(self.sparse))

    def row_products(self, metric: Floats) -> Floats:
        """X·diag(metric)·Xᵀ, for a few rows."""
        split = len(self.dense)
        kernel: Floats = (self.dense.T * metric[:split]) @ self.dense
        if self.sparse is not None:
            kernel += (self.sparse.multiply(metric[split:]) @ self.sparse.T).toarray()
        return kernel

    def row_hashes(self) -> Floats:
        """A number for each row, along a random direction: equal only for rows that are."""
        direction, split = np.random.default_rng(0).standard_normal(self.width), len(self.dense)
        # Summed term by term, since BLAS may round two equal rows differently.
        row_hashes = np.zeros(self.rows)
        for term, factor in zip(self.dense, direction[:split], strict=True):
            row_hashes += term * factor
        return row_hashes if self.sparse is None else row_hashes + self.sparse @ direction[split:]

    def sparse_rows(self) -> Iterator[tuple[NDArray[np.intp], Floats]]:
        """For each row, the sparse columns that it fills, and its cells there."""
        assert self.sparse is not None
        columns = self.sparse.indices + len(self.dense)
        for start, stop in pairwise(self.sparse.indptr):
            yield columns[start:stop], self.sparse.data[start:stop]

    def to_rows(self) -> Floats:
        """X itself, for a few rows."""
        return np.hstack([slab for _, slab in self.slabs()]).T

    def slabs(self) -> Iterator[tuple[slice, Floats]]:
        """All terms, dense, a few rows at a time."""
        step = max(512, SLAB_CELLS // self.width)
        for start in range(0, self.rows, step):
            rows = slice(start, start + step)
            if self.sparse is None:
                yield rows, self.dense[:, rows]
            else:
                yield rows, _filled_in(self.dense[:, rows], self.sparse, start)

    def take(self, rows: Selection) -> Design:
        """A slice is a view."""
        dense, rest = _of_rows(self.dense, rows), self.rest
        if isinstance(rest, Slots):
            return Design(dense, Slots(_of_rows(rest.columns, rows), rest.width))
        return Design(dense, None if rest is None else rest[rows])

    def with_dense(self, dense: Floats) -> Design:
        return Design(dense, self.rest, self.levels)

    def only(self, columns: NDArray[np.intp]) -> Design:
        """Those columns, which are in order."""
        split = len(self.dense)
        sparse = None if self.sparse is None else self.sparse[:, columns[columns >= split] - split]
        return Design(self.dense[columns[columns < split]], sparse)

    @cached_property
    def _sparse_transposed(self) -> csc_array:
        assert self.sparse is not None
        return self.sparse.T


def _of_rows[T: np.generic](terms: NDArray[T], rows: Selection) -> NDArray[T]:
    return terms[:, rows] if isinstance(rows, slice) else terms.take(rows, 1)


def _filled_in(dense: Floats, sparse: csr_array, first: int) -> Floats:
    """The `dense` terms, and under them the sparse ones of as many rows from the `first` on."""
    split, rows = dense.shape
    starts = sparse.indptr[first : first + rows + 1]
    cells = slice(starts[0], starts[-1])
    places = np.arange(split * rows, (split + 1) * rows).repeat(np.diff(starts))
    places += sparse.indices[cells] * np.intp(rows)
    # With no cell to count, the result would be of integers.
    flat = np.bincount(places, sparse.data[cells], (split + sparse.shape[1]) * rows)
    terms = flat.astype(np.float64, copy=False).reshape(-1, rows)
    terms[:split] = dense
    return terms


def _squared(terms: csr_array) -> csr_array:
    """`**` would sort the cells in place, and a block may be read-only."""
    return csr_array((terms.data**2, terms.indices, terms.indptr), terms.shape)
