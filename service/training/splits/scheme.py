"""Which rows validation holds out: cuts across their places make parts, and parts make splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from service.blocks import Source
from service.features.plan import Plan
from service.model.rows import Weighting
from service.model.target import Target
from service.notices import Notice, quoted
from service.table import Chunk
from service.training.checks import check_folds
from service.training.options import Options
from service.training.problem import WIDE
from service.training.roles import ColumnRoles
from service.training.splits import placing
from service.training.splits.partition import Partition
from service.training.splits.placing import KEPT, Placer

MIN_ROWS = 10
MIN_CLASS_ROWS = 3
# From this many rows on, one holdout is as telling as folds are below it.
LARGE_ROWS = 20_000
# With more entries in θ than this each fit is dear, and the holdout comes sooner.
WIDE_ENTRIES = 600
LARGE_WIDE_ROWS = 2500
# With fewer rows outside the commonest class, a holdout would have too few to judge by.
AMPLE_MINORITY_ROWS = 200
# Rare counts and costs are mostly luck, so a gain in them takes more events to show.
AMPLE_EVENTS = 1000
FOLDS = 5
HOLDOUT = 0.2
# The part that a separate validation dataset is.
EXTERNAL = -1

Parts = frozenset[int]


@dataclass(frozen=True)
class Split:
    train: Parts
    test: Parts
    # Splits of `train` alone, on which a penalty is chosen without seeing `test`.
    inner: Sequence[Split] = ()

    def shifted(self, by: int) -> Split:
        """The same split of a later partition."""
        train, test = (frozenset(part + by for part in side) for side in (self.train, self.test))
        return Split(train, test, [split.shifted(by) for split in self.inner])


@dataclass(frozen=True)
class Scheme:
    placer: Placer
    partitions: Sequence[Partition]
    splits: Sequence[Split]
    # The splits on which the final model's penalty is chosen.
    tuning: Sequence[Split]
    method: dict[str, Any]

    @property
    def is_random(self) -> bool:
        return self.method.keys() <= {"folds", "holdout"}


def choose_scheme(
    options: Options,
    roles: ColumnRoles,
    chunks: Source[Chunk],
    rows: int,
    observations: int,
    plan: Plan,
    target: Target,
) -> tuple[Scheme | None, list[Notice]]:
    """The notices say which rows, if any, cannot be validated."""
    if options.validation == "none" or roles.target is None:
        return None, []
    asked = options.split
    check_folds(options, observations)
    counts = np.empty(0)
    if target.classes:
        counts = chunks.reduce(partial(_class_counts, target, roles.weighting))
    rare = np.flatnonzero(counts < MIN_CLASS_ROWS).tolist()
    if "dataset" not in asked and (reason := _why_not(observations, rare, target, bool(asked))):
        return None, [not_validated(reason)]

    entries = plan.size * target.family.outputs
    large = observations >= (
        LARGE_WIDE_ROWS if entries > WIDE_ENTRIES or options.shape == "auto" else LARGE_ROWS
    )
    notices = []
    if roles.splitter is None:
        placer = placing.at_random(
            options.seed, bool(target.classes), rare, None if large else plan
        )
        notices += [_too_rare(target, rare)] if rare and "dataset" not in asked else []
    elif "order" in asked:
        placer = placing.by_order(roles.splitter.name, chunks, rows, roles.weighting)
    else:
        placer = placing.by_group(roles.splitter.name, chunks, options.seed)
    scarce = bool(target.classes and observations - counts.max() < AMPLE_MINORITY_ROWS)
    if large and not target.classes and target.family.can_separate:
        events = chunks.reduce(partial(_events, target.column.name, roles.weighting))
        scarce = events < AMPLE_EVENTS
    seed = None if roles.splitter else options.seed
    is_wide = plan.size * target.family.outputs > WIDE
    return lay_out(placer, asked, large and not scarce, seed, is_wide), notices


def not_validated(reason: str) -> Notice:
    return Notice("not_validated", f"The model was not validated: {reason}.")


def lay_out(
    placer: Placer, asked: Mapping[str, Any], large: bool, seed: int | None, is_wide: bool = False
) -> Scheme:
    """With a seed, a row's counts are shared among the parts."""
    method = {key: asked[key] for key in ("group", "order", "dataset") if key in asked}
    if "dataset" in asked or "holdout" in asked or (large and "folds" not in asked):
        held = 0 if "dataset" in asked else asked.get("holdout", HOLDOUT)
        cuts, split = _holdout(held, once=large or "order" in asked)
        method = ({"holdout": held} if held else {}) | method
        return Scheme(placer, [Partition(cuts, seed=seed)], [split], split.inner, method)
    folds = asked.get("folds", FOLDS)
    cuts, splits = _forward(folds) if "order" in asked else _folds(folds, 1 if is_wide else 2)
    return Scheme(placer, [Partition(cuts, seed=seed)], splits, splits, {"folds": folds} | method)


def _too_rare(target: Target, rare: list[int]) -> Notice:
    labels = quoted(target.classes[index] for index in rare)
    detail = f"Too rare to hold out, and so not validated: {labels}."
    return Notice("rare_class", detail, [target.column.name])


def _why_not(rows: int, rare: list[int], target: Target, asked: bool) -> str | None:
    if rows < MIN_ROWS and not asked:
        return f"that takes at least {MIN_ROWS} rows"
    if target.classes and len(target.classes) - len(rare) < 2:
        return f"that takes two classes with at least {MIN_CLASS_ROWS} rows each"
    return None


def _class_counts(target: Target, weighting: Weighting, chunk: Chunk) -> np.ndarray:
    classes = target.encode(chunk).astype(np.intp)
    return np.bincount(classes, weighting.counts_in(chunk), len(target.classes))


def _events(name: str, weighting: Weighting, chunk: Chunk) -> float:
    events, counts = chunk.numbers(name) > 0, weighting.counts_in(chunk)
    return float(events.sum() if counts is None else events @ counts)


def _even_cuts(parts: int) -> list[float]:
    return [(part + 1) / parts for part in range(parts)]


def _holdout(share: float, once: bool) -> tuple[list[float], Split]:
    """The last `share` is the test; none means a separate dataset."""
    tuning = [1 - HOLDOUT, 1] if once else _even_cuts(FOLDS)
    cuts = [cut * (1 - share) for cut in tuning] + ([KEPT] if share else [])
    train = frozenset([*range(len(tuning)), len(cuts)])
    held = [frozenset([part]) for part in ([1] if once else range(FOLDS))]
    test = frozenset([len(tuning) if share else EXTERNAL])
    return cuts, Split(train, test, [Split(train - part, part) for part in held])


def _folds(folds: int, reach: int) -> tuple[list[float], list[Split]]:
    """Inner splits hold out a fold within reach, so that two folds share each inner fit."""
    each = 2 if folds == 2 else 1
    count = folds * each
    every, splits = frozenset(range(count + 1)), []
    for fold in range(folds):
        test = frozenset(range(fold * each, (fold + 1) * each))
        near = sorted({(fold * each + step) % count for step in range(-reach, reach + 1)} - test)
        inner = [Split(every - test - {part}, frozenset([part])) for part in near]
        splits.append(Split(every - test, test, inner))
    return _even_cuts(count), splits


def _forward(folds: int) -> tuple[list[float], list[Split]]:
    """Each fold is predicted from those before it. The first stretch is halved to tune on."""
    cuts = [0.5 / (folds + 1), *_even_cuts(folds + 1)]

    def split(part: int, inner: Sequence[Split] = ()) -> Split:
        return Split(frozenset([*range(part), len(cuts)]), frozenset([part]), inner)

    return cuts, [split(part, [split(part - 1)]) for part in range(2, len(cuts))]
