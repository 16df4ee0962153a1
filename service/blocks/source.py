"""A pass: a function of one block, and an associative merge of its results in block order."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from service.blocks.runners import Runner, Threads


class NoBlocksError(Exception):
    """A pass met no block, so it has no result."""


def add(left: Any, right: Any) -> Any:
    """The usual merge: a sum, member by member for tuples."""
    return tuple(map(add, left, right, strict=True)) if isinstance(left, tuple) else left + right


@dataclass(frozen=True)
class Source[T]:
    """Blocks that `load` makes from each of the `seeds`, anew for every pass until they are kept.

    A seed may be the number of a stored chunk, a list of blocks, or a handle on blocks that a
    cluster holds. Functions given to a source may be sent to another process.
    """

    seeds: Sequence[Any]
    load: Callable[[Any], Iterable[T]]
    runner: Runner = field(default_factory=Threads)
    # Whether the seeds are `runner`'s own handles.
    kept: bool = False

    @staticmethod
    def of[U](blocks: Iterable[U]) -> Source[U]:
        return Source([[block] for block in blocks], iter, kept=True)

    @staticmethod
    def chain[U](sources: Sequence[Source[U]]) -> Source[U]:
        seeds = [[index, seed] for index, source in enumerate(sources) for seed in source.seeds]
        load = partial(_chained, [source.load for source in sources])
        return replace(sources[0], seeds=seeds, load=load)

    def here[U](self, blocks: Iterable[U]) -> Source[U]:
        """Blocks in this process, whose passes are interrupted when this source's are."""
        return replace(Source.of(blocks), runner=Threads(self.runner.interrupt))

    def derive[U](self, make: Callable[[T], Iterable[U]]) -> Source[U]:
        """The blocks, none or several, that `make` turns each of these into."""
        return Source(self.seeds, partial(_derived, self.load, make), self.runner, self.kept)

    def map[U](self, make: Callable[[T], U]) -> Source[U]:
        return self.derive(lambda block: (make(block),))

    def keep(self, join: Callable[[list[T]], T] | None = None, every: int = 1) -> Source[T]:
        """The same blocks, made once and held. `join` makes one of those of `every` few seeds."""
        runs = self.runner.runs(self.seeds, self.kept, math.ceil(len(self.seeds) / every))
        return Source(
            self.runner.hold(self.load, partial(_listed, join), runs), iter, self.runner, True
        )

    def reduce[U](self, measure: Callable[[T], U], merge: Callable[[U, U], U] | None = None) -> U:
        merge = merge or add
        runs = self.runner.runs(self.seeds, self.kept)
        task, combine = partial(_reduced, measure, merge), partial(_merged, merge)
        results: list[U] = self.runner.run(self.load, task, runs, combine)
        if not results:
            raise NoBlocksError
        return results[0]

    def blocks(self, order: Iterable[int]) -> Iterator[T]:
        """Those of the seeds at these indexes, in this thread. Not for blocks on a cluster."""
        for index in order:
            self.runner.interrupt()
            yield from self.load(self.seeds[index])

    def gather(self) -> list[T]:
        """All the blocks, in this process."""
        return self.reduce(lambda block: [block])


def _chained[T](loads: Sequence[Callable[[Any], Iterable[T]]], seed: Sequence[Any]) -> Iterable[T]:
    index: int = seed[0]
    return loads[index](seed[1])


def _derived[T, U](
    load: Callable[[Any], Iterable[T]], make: Callable[[T], Iterable[U]], seed: Any
) -> Iterator[U]:
    for block in load(seed):
        yield from make(block)


def _listed[T](join: Callable[[list[T]], T] | None, blocks: Iterable[T]) -> list[T]:
    listed = list(blocks)
    return [join(listed)] if join and listed else listed


def _reduced[T, U](
    measure: Callable[[T], U], merge: Callable[[U, U], U], blocks: Iterable[T]
) -> list[U]:
    return _merged(merge, map(measure, blocks))


def _merged[U](merge: Callable[[U, U], U], results: Iterable[U]) -> list[U]:
    """The one result, or none if there is none to merge."""
    remaining = iter(results)
    return [functools.reduce(merge, remaining, first) for first in remaining]
