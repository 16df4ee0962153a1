"""Surveys the training rows and freezes a plan. It never sees the target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from service.blocks import Floats
from service.blocks.moments import Moments
from service.features.plan import Plan
from service.features.survey import Tally
from service.features.terms.category import CYCLES, Cycle, Factor, read_levels
from service.features.terms.quantity import Quantity
from service.features.terms.text import Vocabulary, WordCounts
from service.table import Chunk, ColumnSpec

# A cycle gets terms once the dates span this many days, so that it differs from the trend, and
# there are this many rows for each of its levels.
CYCLE_SPANS: dict[Cycle, int] = {"month": 540, "weekday": 21}
CYCLE_ROWS_PER_LEVEL = 15

Survey = tuple[Moments, tuple[Tally, ...], tuple[WordCounts, ...]]


@dataclass(frozen=True)
class Planner:
    columns: Sequence[ColumnSpec]
    degree: int
    intercept: bool
    # Distances want every level, no calendar, and a row's texts as one.
    for_distances: bool = False
    # Those of the numbers, where they need no pass.
    known: Moments | None = None

    def survey(self, chunk: Chunk, weights: Floats | None) -> Survey:
        """The function of one block; results merge by `add`."""
        numbers = [] if self.known else [chunk.numbers(name) for name in self._numeric()]
        moments = Moments.of(numbers or np.empty((0, chunk.rows)), weights)
        levels = (read_levels(chunk, name, cycle) for name, cycle in self._levelled())
        counts = tuple(
            WordCounts.of(chunk, names) for names in text_groups(self.columns, self.for_distances)
        )
        return moments, tuple(Tally.of(words, weights) for words in levels), counts

    def freeze(self, survey: Survey, rows: float) -> Plan:
        """`rows` is how many observations the weights stand for."""
        moments, tallies, counts = survey
        quantities = {
            name: Quantity.learn(name, self.known or moments, index, rows, centred=self.intercept)
            for index, name in enumerate(self._numeric())
        }
        factors = [
            Factor.learn(name, cycle, _dated(tally) if cycle else tally, rows)
            for (name, cycle), tally in zip(self._levelled(), tallies, strict=True)
            if cycle is None or _supports(cycle, quantities[name], _dated(tally), rows)
        ]
        vocabularies = [
            Vocabulary.learn(names, seen, topical=self.for_distances)
            for names, seen in zip(
                text_groups(self.columns, self.for_distances), counts, strict=True
            )
        ]
        intercept = self.intercept and not self.for_distances
        return Plan(
            self.columns,
            list(quantities.values()),
            factors,
            self.degree,
            intercept,
            vocabularies,
            self.for_distances,
        )

    def _numeric(self) -> list[str]:
        return [column.name for column in self.columns if column.type in ("number", "date")]

    def _levelled(self) -> list[tuple[str, Cycle | None]]:
        cycles: dict[str, Sequence[Cycle | None]] = {"category": [None]}
        cycles["date"] = [] if self.for_distances else list(CYCLES)
        return [(c.name, cycle) for c in self.columns for cycle in cycles.get(c.type, ())]


def text_groups(columns: Sequence[ColumnSpec], for_distances: bool) -> list[list[str]]:
    """The columns of each vocabulary."""
    names = [column.name for column in columns if column.type == "text"]
    alone = [[name] for name in names]
    if len(names) < 2:
        return alone
    # A word mostly means the same in a title as in a body, but not in pros as in cons.
    return [names] if for_distances else [names, *alone]


def _dated(tally: Tally) -> Tally:
    """A missing date already has its flag."""
    return Tally({level: weight for level, weight in tally.items() if level is not None})


def _supports(cycle: Cycle, dates: Quantity, tally: Tally, rows: float) -> bool:
    dated_rows = rows * (1 - dates.missing_share)
    long_enough = dates.high - dates.low >= CYCLE_SPANS[cycle]
    return long_enough and len(tally) > 1 and dated_rows >= CYCLE_ROWS_PER_LEVEL * len(tally)


def with_word_means(plan: Plan, means: Floats) -> Plan:
    """`means` is the mean row of the design, which can only be known once the rows are encoded."""
    spans = plan.vocabulary_spans
    learned = [replace(v, means=means[at : at + len(v.words)].tolist()) for v, at in spans]
    return replace(plan, vocabularies=learned)
