"""Rows as the solvers see them. Dense and sparse terms sit behind one type."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array, vstack

from service.blocks.levels import Levels, one_hot

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Selection = slice | NDArray[np.intp]

# A dense product beats a sparse one until fewer than one cell in this many is filled.
DENSE_ADVANTAGE = 20
SLAB_CELLS = 2**17
# In a dense product's multiplications: counting a row in a pair of tables, adding a dense cell to
# a table, the calls for a pair, and making a sparse cell dense.
PAIR_COST, LEVEL_COST, CALL_COST, FILL_COST = 75, 50, 500_000, 150
# With fewer rows, one sparse product is quicker than a call for each table of levels.
MIN_INDEXED_ROWS = 2000
CALL_ROWS = 1200
# More vectors share one sparse product.
FEW_VECTORS = 4
# With this many, it pays to turn a wide sparse matrix round first.
MANY_VECTORS = 24
# A dense product with fewer multiplications is over before the levels have been found.
SMALL_WORK = 2**25


@dataclass
class Design:
    """A design matrix X whose first column is all ones and whose cells lie in [-1, 1].

    `dense` is (terms, rows), so that each term is contiguous. `sparse` is (rows, terms) and holds
    the terms that follow. Products use `np.dot`, which frees the GIL where `@` does not.
    """

    dense: Floats
    sparse: csr_array | None = None
    # A quicker form of `sparse`, which `indexed` adds.
    levels: Levels | None = None

    def indexed(self) -> Design:
        """The same matrix, made ready for many passes."""
        if self.sparse is None or self.levels or self.rows < MIN_INDEXED_ROWS:
            return self
        most = 1.5 * self.sparse.nnz / (self.rows + CALL_ROWS)
        return replace(self, levels=Levels.of(self.sparse, lambda tables: tables < most))

    @property
    def rows(self) -> int:
        return int(self.dense.shape[1])

    @property
    def width(self) -> int:
        return len(self.dense) + (0 if self.sparse is None else int(self.sparse.shape[1]))

    @property
    def cells(self) -> int:
        return self.dense.size + (0 if self.sparse is None else int(self.sparse.nnz))

    def scores(self, coefficients: Floats) -> Floats:
        """X·w: (..., width) to (..., rows)."""
        split = len(self.dense)
        scores: Floats = np.dot(coefficients[..., :split], self.dense)
        if self.levels and coefficients.ndim == 1:
            self.levels.add_scores(coefficients[split:], scores)
        elif self.levels and coefficients.size <= FEW_VECTORS * self.width:
            for own, into in zip(coefficients[:, split:], scores, strict=True):
                self.levels.add_scores(own, into)
        elif self.sparse is not None:
            scores += (self._for_products(coefficients) @ coefficients[..., split:].T).T
        return scores

    def sums(self, values: Floats) -> Floats:
        """Xᵀ·v: (..., rows) to (..., width)."""
        sums: Floats = np.dot(values, self.dense.T)
        if self.sparse is None:
            return sums
        if self.levels and values.ndim == 1:
            return np.concatenate([sums, self.levels.sums(values)])
        if self.levels and 0 < values.size <= FEW_VECTORS * self.rows:
            return np.hstack([sums, [*map(self.levels.sums, values)]])
        matrix = self._for_products(values)
        transposed = self._sparse_transposed if matrix is self.sparse else matrix.T
        return np.concatenate([sums, (transposed @ values.T).T], axis=-1)

    def _for_products(self, vectors: Floats) -> csr_array | csc_array:
        """A product walks one side in order and jumps about the other, which should be short."""
        assert self.sparse is not None
        is_many = vectors.ndim > 1 and len(vectors) >= MANY_VECTORS
        is_wide = self.sparse.shape[1] > max(self.rows, SLAB_CELLS // max(len(vectors), 1))
        return self.sparse.tocsc() if is_many and is_wide else self.sparse

    def gram(self, weights: Floats | None = None) -> Floats:
        """Xᵀ·diag(weights)·X."""
        if self.sparse is None:
            return _dense_gram(self.dense, weights)
        if levels := self._levels_to_count():
            return levels.gram(self.dense, weights)
        if self.rows * self.width < DENSE_ADVANTAGE * self.cells:
            parts = (
                _dense_gram(slab, None if weights is None else weights[rows])
                for rows, slab in self.slabs()
            )
            return sum(parts, np.zeros((self.width, self.width)))
        weighted = self._sparse_transposed
        if weights is not None:
            weighted = weighted.multiply(weights).tocsr()
        across = weighted @ self.dense.T
        corner = (weighted @ self.sparse).toarray()
        return np.block([[_dense_gram(self.dense, weights), across.T], [across, corner]])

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
        if self.sparse is None or is_small:
            return None
        levels = self.levels or Levels.of(self.sparse, self._counting_is_quicker)
        return levels if levels and self._counting_is_quicker(len(levels.tables)) else None

    def _counting_is_quicker(self, tables: int) -> bool:
        counting = PAIR_COST * tables**2 + LEVEL_COST * (tables + 1) * len(self.dense)
        products = (self.width - len(self.dense)) * (self.width + len(self.dense) + FILL_COST)
        return CALL_COST * tables * (tables - 1) < (products - counting) * self.rows

    def squares(self, weights: Floats) -> Floats:
        """The diagonal of `gram`: (..., rows) to (..., width)."""
        return self.squared().sums(weights)

    def squared(self) -> Design:
        return Design(self.dense**2, None if self.sparse is None else _squared(self.sparse))

    def row_products(self, metric: Floats) -> Floats:
        """X·diag(metric)·Xᵀ, for a few rows."""
        split = len(self.dense)
        products: Floats = (self.dense.T * metric[:split]) @ self.dense
        if self.sparse is not None:
            products += (self.sparse.multiply(metric[split:]) @ self.sparse.T).toarray()
        return products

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
        dense = self.dense[:, rows] if isinstance(rows, slice) else self.dense.take(rows, 1)
        if self.sparse is None:
            return Design(dense)
        if self.levels is None:
            return Design(dense, self.sparse[rows])
        by_row = self.sparse.indices.reshape(self.rows, -1)
        columns = by_row[rows] if isinstance(rows, slice) else by_row.take(rows, 0)
        return Design(dense, one_hot(columns, self.sparse.shape[1]))

    def with_dense(self, dense: Floats) -> Design:
        return Design(dense, self.sparse, self.levels)

    def only(self, columns: NDArray[np.intp]) -> Design:
        """Those columns, which are in order."""
        split = len(self.dense)
        sparse = None if self.sparse is None else self.sparse[:, columns[columns >= split] - split]
        return Design(self.dense[columns[columns < split]], sparse)

    @cached_property
    def _sparse_transposed(self) -> csc_array:
        assert self.sparse is not None
        return self.sparse.T


@dataclass(frozen=True)
class Block:
    """Training rows. A target is a value, or the index of a class. No weights means all ones.

    `places` spread the rows over [0, 1], and validation holds out a range of them at a time.
    `offsets` are added to the scores. `counts` say how many observations each row stands for, and
    are a factor of its weight.
    """

    design: Design
    targets: Floats
    weights: Floats | None = None
    places: Floats | None = None
    offsets: Floats | None = None
    counts: Floats | None = None

    @staticmethod
    def join(blocks: Sequence[Block]) -> Block:
        dense = np.hstack([block.design.dense for block in blocks])
        parts = [block.design.sparse for block in blocks if block.design.sparse is not None]
        each = [block.by_row() for block in blocks]
        joined = {name: np.concatenate([fields[name] for fields in each]) for name in each[0]}
        return Block(Design(dense, vstack(parts, format="csr") if parts else None), **joined)

    def by_row(self) -> dict[str, Floats]:
        """Every field that has a value for each row, so that none can be left behind."""
        return {name: field for name, field in vars(self).items() if isinstance(field, np.ndarray)}

    def scores(self, coefficients: Floats) -> Floats:
        scores = self.design.scores(coefficients)
        return scores if self.offsets is None else scores + self.offsets

    @property
    def targets_less_offsets(self) -> Floats:
        """What least squares fits the design to."""
        return self.targets if self.offsets is None else self.targets - self.offsets

    @property
    def rows(self) -> int:
        return len(self.targets)

    @property
    def total_weight(self) -> float:
        return float(self.rows if self.weights is None else self.weights.sum())

    @property
    def observations(self) -> float:
        return float(self.rows if self.counts is None else self.counts.sum())

    def __sizeof__(self) -> int:
        """Lets a cluster know when to spill."""
        return 8 * (self.design.cells + len(self.by_row()) * self.rows)

    @property
    def row_weights(self) -> Floats:
        return np.ones(self.rows) if self.weights is None else self.weights

    @property
    def row_counts(self) -> Floats:
        return np.ones(self.rows) if self.counts is None else self.counts

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def recounted(self, counts: Floats) -> Block:
        """The same rows, standing for other numbers of observations."""
        return replace(self, weights=self.row_weights / self.row_counts * counts, counts=counts)

    def indexed(self) -> Block:
        return replace(self, design=self.design.indexed())

    def only(self, columns: NDArray[np.intp]) -> Block:
        return replace(self, design=self.design.only(columns))

    def take(self, rows: Selection) -> Block:
        taken = {name: field[rows] for name, field in self.by_row().items()}
        return Block(self.design.take(rows), **taken)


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


def _dense_gram(terms: Floats, weights: Floats | None) -> Floats:
    if weights is not None:
        terms = terms * np.sqrt(weights)
    gram: Floats = np.dot(terms, terms.T)
    return gram
