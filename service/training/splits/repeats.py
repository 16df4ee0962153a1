"""Rows with equal features: a census of them, and places that keep them together."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from service.blocks import Block, Floats
from service.training.splits.placing import KEPT, evenly_by_stratum, strata_of

Keys = NDArray[np.uint64]

MAX_ENTRIES = 2**14
LAST_KEY = 2**64 - 1


@dataclass(frozen=True)
class Census:
    """An entry for each distinct row, by key and then target. Equal features have one key.

    Only keys up to `limit` are kept. That bounds the memory, and is a fair sample in which every
    row has all its copies.
    """

    keys: Keys
    targets: Floats
    counts: Floats
    limit: int = LAST_KEY

    @staticmethod
    def of(block: Block) -> Census:
        return Census(_keys(block), block.targets, block.row_counts)._tallied()

    def __add__(self, other: Census) -> Census:
        return Census(
            np.append(self.keys, other.keys),
            np.append(self.targets, other.targets),
            np.append(self.counts, other.counts),
            min(self.limit, other.limit),
        )._tallied()

    @property
    def is_whole(self) -> bool:
        return self.limit == LAST_KEY

    @cached_property
    def groups(self) -> NDArray[np.intp]:
        """The first entry of each key."""
        return np.unique(self.keys, return_index=True)[1]

    def together(self, seed: int, classes: bool) -> Callable[[Block], Floats]:
        """Gives rows with equal features one place."""
        if not self.is_whole:
            return partial(_by_key, seed)
        strata = strata_of(self.targets[self.groups], classes)
        places = evenly_by_stratum(strata, [], np.random.default_rng(seed))
        return partial(_looked_up, self.keys[self.groups], places)

    def _tallied(self) -> Census:
        limit = self.limit
        if len(self.keys) > MAX_ENTRIES:
            # Many rows may share a key, so the limit is found among the distinct ones.
            ordered = np.sort(self.keys)
            distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
            if len(distinct) > MAX_ENTRIES:
                limit = min(limit, int(distinct[MAX_ENTRIES - 1]))
        kept = np.flatnonzero(self.keys <= limit)
        kept = kept[np.argsort(self.keys[kept])]
        keys, targets = self.keys[kept], self.targets[kept]
        is_new = np.append(True, keys[1:] != keys[:-1])
        if not is_new.all():
            kept = kept[np.lexsort((targets, keys))]
            targets = self.targets[kept]
            is_new[1:] |= targets[1:] != targets[:-1]
        starts = np.flatnonzero(is_new)
        counts = np.add.reduceat(self.counts[kept], starts)
        if len(starts) > 4 * MAX_ENTRIES:
            # A few keys have a great many targets, which is all that there is to know of them.
            starts, counts = starts[: 4 * MAX_ENTRIES], counts[: 4 * MAX_ENTRIES]
            limit = min(int(keys[starts[-1]]), LAST_KEY - 1)
        return Census(keys[starts], targets[starts], counts, limit)


def _keys(block: Block) -> Keys:
    hashes = block.design.row_hashes()
    return _scrambled((hashes if block.offsets is None else hashes + block.offsets).view(np.uint64))


def _scrambled(bits: Keys) -> Keys:
    """Spreads any distinct numbers evenly over all 64 bits, and keeps them distinct."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits


def _by_key(seed: int, block: Block) -> Floats:
    drawn = _scrambled(_keys(block) ^ np.uint64(seed & LAST_KEY)) >> np.uint64(11)
    return _unless_kept(block, drawn / 2**53)


def _looked_up(keys: Keys, places: Floats, block: Block) -> Floats:
    return _unless_kept(block, places.take(np.searchsorted(keys, _keys(block)), mode="clip"))


def _unless_kept(block: Block, places: Floats) -> Floats:
    return np.where(block.places == KEPT, KEPT, places)
