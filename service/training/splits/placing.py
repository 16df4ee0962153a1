"""Gives each row a place in [0, 1]: at random within its class, by its group, or by its time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from service.blocks import Block, Floats, Source
from service.features.distances import Remoteness
from service.features.plan import Plan
from service.features.survey import Tally, looked_up
from service.model.rows import Weighting
from service.table import Chunk

ORDER_SAMPLE = 200_000
# The place of a row that is always trained on.
KEPT = 1.0

Placer = Callable[[Chunk, Block], Floats]


def at_random(seed: int, classes: bool, rare: list[int], plan: Plan | None) -> Placer:
    """With a plan, rows are sorted first, so that a file's order and units change no place."""
    return partial(_stratified, seed, classes, rare, Remoteness(plan) if plan else None)


def by_order(name: str, chunks: Source[Chunk], rows: int, weighting: Weighting) -> Placer:
    stride = rows // ORDER_SAMPLE + 1
    times, counts = np.hstack(chunks.reduce(partial(_counted_times, name, weighting, stride)))
    order = np.argsort(times)[: np.count_nonzero(~np.isnan(times))]
    earlier = np.append(0, counts[order].cumsum())
    return partial(_by_order, name, times[order], earlier / max(earlier[-1], 1))


def _counted_times(name: str, weighting: Weighting, stride: int, chunk: Chunk) -> list[Floats]:
    counts = weighting.counts_in(chunk)
    counts = np.ones(chunk.rows) if counts is None else counts
    return [np.array([chunk.numbers(name)[::stride], counts[::stride]])]


def by_group(name: str, chunks: Source[Chunk], seed: int) -> Placer:
    tally = chunks.reduce(lambda chunk: Tally.of(chunk.columns[name], None))
    groups = sorted(tally.keys() - {None})
    places = (np.random.default_rng(seed).permutation(len(groups)) + 0.5) / max(len(groups), 1)
    return partial(_by_group, name, dict(zip(groups, places.tolist(), strict=True)))


def _stratified(
    seed: int,
    classes: bool,
    rare: list[int],
    remoteness: Remoteness | None,
    _: Chunk,
    block: Block,
) -> Floats:
    """Shuffles each class evenly over [0, 1)."""
    order = np.arange(block.rows)
    if remoteness is not None:
        order = np.lexsort((remoteness(block.design).astype(np.float32), block.targets))
    random = np.random.default_rng([seed, block.rows, int(block.targets.sum()) if classes else 0])
    strata = strata_of(block.targets[order], classes)
    places = np.empty(block.rows)
    places[order] = evenly_by_stratum(strata, rare, random)
    return places


def strata_of(targets: Floats, classes: bool) -> Floats:
    """The classes; or, where a number is mostly 0, its zeros and its events."""
    if classes:
        return targets
    events = (targets != 0) * 1.0
    return np.asarray(events * (events.mean() < 0.5))


def evenly_by_stratum(strata: Floats, rare: list[int], random: np.random.Generator) -> Floats:
    places = np.full(len(strata), KEPT)
    for stratum in np.setdiff1d(strata, rare):
        members = np.flatnonzero(strata == stratum)
        places[members] = (random.permutation(len(members)) + random.random()) / len(members)
    return places


def _by_order(name: str, times: Floats, earlier: Floats, chunk: Chunk, _: Block) -> Floats:
    """Equal times share a place. A row with no time is always trained on."""
    places = earlier[np.searchsorted(times, chunk.numbers(name))]
    return np.where(chunk.missing(name), KEPT, np.minimum(places, np.nextafter(KEPT, 0)))


def _by_group(name: str, places: dict[Any, float], chunk: Chunk, _: Block) -> Floats:
    return looked_up(chunk.columns[name], places, KEPT)
