"""A pass: a function of one block, and an associative merge of its results in block order."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from service.blocks.threads import CORES, on_pool, pool

T = TypeVar("T")
U = TypeVar("U")

RUNS_PER_CORE = 3


def add(left: Any, right: Any) -> Any:
    """The usual merge: a sum, member by member for tuples."""
    return tuple(map(add, left, right)) if isinstance(left, tuple) else left + right


def _carry_on() -> None:
    pass


@dataclass(frozen=True)
class Source(Generic[T]):
    """Blocks in numbered parts. `load` makes a part's blocks anew for each pass until `keep`.

    `interrupt` is called before each block, and raises to abandon the pass.
    """

    parts: int
    load: Callable[[int], Iterable[T]]
    interrupt: Callable[[], None] = _carry_on

    @staticmethod
    def of(blocks: Sequence[U], interrupt: Callable[[], None] = _carry_on) -> "Source[U]":
        return Source(len(blocks), lambda part: (blocks[part],), interrupt)

    @staticmethod
    def chain(sources: Sequence["Source[U]"]) -> "Source[U]":
        parts = [(source.load, part) for source in sources for part in range(source.parts)]
        return Source(
            len(parts), lambda index: parts[index][0](parts[index][1]), sources[0].interrupt
        )

    def derive(self, make: Callable[[T], Iterable[U]]) -> "Source[U]":
        """The blocks, none or several, that `make` turns each of these into."""
        return Source(self.parts, partial(_derived, self.load, make), self.interrupt)

    def map(self, make: Callable[[T], U]) -> "Source[U]":
        return self.derive(lambda block: (make(block),))

    def keep(self) -> "Source[T]":
        """The same blocks, made once and held in memory."""
        return Source.of(self.reduce(lambda block: [block]), self.interrupt)

    def reduce(self, measure: Callable[[T], U], merge: Callable[[U, U], U] = add) -> U:
        def run(parts: range) -> list[U]:
            results = map(measure, self.blocks(parts))
            return [functools.reduce(merge, results, first) for first in results]

        threads = pool()
        runs = _runs(self.parts)
        results = threads.map(run, runs) if len(runs) > 1 and not on_pool() else map(run, runs)
        return functools.reduce(merge, (result for found in results for result in found))

    def __iter__(self) -> Iterator[T]:
        return self.blocks(range(self.parts))

    def blocks(self, parts: Iterable[int]) -> Iterator[T]:
        for part in parts:
            for block in self.load(part):
                self.interrupt()
                yield block


def _derived(
    load: Callable[[int], Iterable[T]], make: Callable[[T], Iterable[U]], part: int
) -> Iterator[U]:
    for block in load(part):
        yield from make(block)


def _runs(parts: int) -> list[range]:
    count = min(parts, RUNS_PER_CORE * CORES)
    return [range(run * parts // count, (run + 1) * parts // count) for run in range(count)]
