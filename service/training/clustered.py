"""A sandwich's meat where rows come in clusters: each cluster's gradients add up, then square."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from xxhash import xxh3_64_intdigest

from service.blocks import Floats
from service.features.encoder import Encoder
from service.model.rows import BlockEncoder, Weighting, block_sized
from service.notices import Notice
from service.table import Chunk, Words
from service.training.sandwich import Gradients
from service.training.training_set import TrainingSet

Keys = NDArray[np.uint64]

# A pass sums the gradients of as many clusters as fit in this, and encodes only their rows.
MAX_SUM_CELLS = 2**22
FEW_CLUSTERS = 30


@dataclass(frozen=True)
class Clustering:
    column: str
    # One for each value of the column, in order.
    keys: Keys
    # Observations whose cell is missing. Each is a cluster of its own.
    strays: int

    @staticmethod
    def of(data: TrainingSet) -> Clustering | None:
        if data.roles.cluster is None:
            return None
        name = data.roles.cluster.name
        return data.chunks.reduce(partial(_census, name, data.weighting))

    def __add__(self, other: Clustering) -> Clustering:
        keys = _distinct(np.concatenate([self.keys, other.keys]))
        return Clustering(self.column, keys, self.strays + other.strays)

    @property
    def count(self) -> int:
        return len(self.keys) + self.strays

    def meat(self, data: TrainingSet, gradients: Gradients) -> Floats:
        encoder = BlockEncoder(Encoder(data.plan), data.target, data.weighting, data.class_factors)
        whitening = gradients.whitening
        meat, step = np.zeros((whitening.shape[1],) * 2), MAX_SUM_CELLS // len(whitening)
        for start in range(0, len(self.keys), step):
            keys = self.keys[start : start + step]
            chunks = data.chunks.derive(partial(_members, self.column, keys[0], keys[-1]))
            pieces = chunks.derive(partial(block_sized, data.plan.dense_width))
            sums = pieces.reduce(partial(_summed, self.column, keys, encoder, gradients))
            whitened = sums.values @ whitening
            meat += whitened.T @ whitened
        if self.strays:
            strays = encoder.blocks(data.chunks.derive(partial(_strays, self.column)))
            meat += strays.reduce(gradients.squared)
        return meat

    def notices(self, data: TrainingSet) -> Iterator[Notice]:
        name = self.column
        if self.count < FEW_CLUSTERS:
            detail = (
                f"Standard errors are clustered by {name!r}, which makes only {self.count} "
                f"clusters. With fewer than {FEW_CLUSTERS} they tend to be too small."
            )
            yield Notice("few_clusters", detail, [name])
        if self.strays:
            detail = f"{name!r} is missing in {self.strays:,} rows. Each is a cluster of its own."
            yield Notice("missing_cluster", detail, [name])
        if any(c.name == name and c.type == "category" for c in data.plan.columns):
            detail = (
                f"Standard errors are clustered by {name!r}, so each of its own terms rests on one "
                "cluster, and its error is far too small. Those of the other columns hold."
            )
            yield Notice("clustered_feature", detail, [name])


@dataclass
class _Sums:
    """The gradients of the clusters at `places`, out of `count`."""

    count: int
    places: NDArray[np.intp]
    values: Floats

    def __add__(self, other: _Sums) -> _Sums:
        # In place: a pass owns its partial results, and a copy for each block would be quadratic.
        if len(self.places) < self.count:
            whole = np.zeros((self.count, self.values.shape[1]))
            whole[self.places] = self.values
            self.places, self.values = np.arange(self.count), whole
        self.values[other.places] += other.values
        return self


def _keys(name: str, chunk: Chunk) -> Keys:
    """A number's own bits, or a word's hash, so that no pass carries the words about."""
    cells = chunk.columns[name]
    if not isinstance(cells, Words):
        return (cells + 0.0).view(np.uint64)
    hashes = [xxh3_64_intdigest(value.encode()) for value in cells.values]
    return np.array([*hashes, 0], np.uint64).take(cells.codes)


def _distinct(keys: Keys) -> Keys:
    """A stable sort merges sorted runs in one sweep."""
    keys = np.sort(keys, kind="stable")
    return np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])


def _census(name: str, weighting: Weighting, chunk: Chunk) -> Clustering:
    missing, counts = chunk.missing(name), weighting.counts_in(chunk)
    strays = missing.sum() if counts is None else counts[missing].sum()
    return Clustering(name, _distinct(np.sort(_keys(name, chunk)[~missing])), int(strays))


def _members(name: str, first: np.uint64, last: np.uint64, chunk: Chunk) -> Iterator[Chunk]:
    keys = _keys(name, chunk)
    if (keep := (keys >= first) & (keys <= last) & ~chunk.missing(name)).any():
        yield chunk if keep.all() else chunk.where(keep)


def _strays(name: str, chunk: Chunk) -> Iterator[Chunk]:
    if (missing := chunk.missing(name)).any():
        yield chunk.where(missing)


def _summed(
    name: str, keys: Keys, encoder: BlockEncoder, gradients: Gradients, chunk: Chunk
) -> _Sums:
    block = encoder(chunk)
    present, members = np.unique(_keys(name, chunk), return_inverse=True)
    rows, parts = np.ascontiguousarray(block.design.dense.T), []
    for slopes in gradients.slopes(block):
        summing = csr_array((slopes, (members, np.arange(block.rows))))
        parts.append(summing @ rows)
        if block.design.sparse is not None:
            parts.append((summing @ block.design.sparse).toarray())
    return _Sums(len(keys), keys.searchsorted(present), np.hstack(parts))
