"""What a model keeps of its training rows, to tell when new rows differ: counts, never a row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from service.blocks import Floats
from service.features.plan import Plan
from service.features.terms.category import Category
from service.features.terms.term import Indexes
from service.fields import LARGEST, Count, Name
from service.table import ColumnSpec
from service.table.limits import MAX_COLUMNS

# Each measure has a mark at each of these quantiles, and an edge on either side of each mark.
QUANTILES = np.array([0, 0.02, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.98, 1])
EDGES = 2 * len(QUANTILES)
# Signed contributions are summed for this many classes, and their sizes for all.
MAX_SIGNED_OUTPUTS = 16


class Profile(Struct, frozen=True, forbid_unknown_fields=True):
    # Measure by measure. Each is the mean of several rows, in the design's scale.
    marks: Floats
    # The design's positions that are counted on their own: common levels and words.
    positions: Sequence[Count]
    # That of a sample of the training rows. See `Tally`.
    tally: Floats
    # By column: the share of missing cells in rows that training left out for having them.
    dropped: Floats
    # By category: the most new levels that more of the same rows would bring, as a share.
    novelty: Floats
    # (texts, edges), flat. Training's own rows know more words than its tally expects of new ones.
    own_words: Floats
    identifiers: Annotated[Sequence[Name], Meta(max_length=MAX_COLUMNS)] = ()


class Tally(NamedTuple):
    """Views of one vector of sums over rows. The vectors of different rows add up."""

    # The rows, the sum of their squared weights where some stand for others, and the predictions.
    totals: Floats
    # By column.
    missing: Floats
    # (measures, edges): the values under each edge.
    below: Floats
    # By the profile's positions.
    hits: Floats
    # By category.
    unseen: Floats
    # By class or cluster, if the model has several outputs.
    predicted: Floats
    # Contributions to the score: signed, as (columns, outputs), and their sizes by column.
    signed: Floats
    sizes: Floats

    @property
    def rows(self) -> float:
        return float(self.totals[0])

    @property
    def worth(self) -> float:
        """The independent observations that one of its rows is worth: under 1 if sampled."""
        return min(self.rows / float(self.totals[1]), 1) if self.totals[1] else 1


@dataclass(frozen=True)
class Layout:
    """A measure is a number that each row has.

    They are the plan's quantities, the log of an exposure that is no feature, each text's count of
    known words, and last the score, if there is only one.
    """

    plan: Plan
    wanted: Sequence[ColumnSpec]
    outputs: int
    positions: Indexes

    @cached_property
    def places(self) -> dict[str, int]:
        return {column.name: place for place, column in enumerate(self.wanted)}

    @cached_property
    def categories(self) -> list[tuple[Category, slice]]:
        return self.plan.spans_of(Category)

    @property
    def has_own_exposure(self) -> bool:
        return len(self.wanted) > len(self.plan.columns)

    @property
    def first_text(self) -> int:
        return len(self.plan.numbers.quantities) + self.has_own_exposure

    @property
    def measures(self) -> int:
        return self.first_text + len(self.plan.texts) + (self.outputs == 1)

    @cached_property
    def _shapes(self) -> list[tuple[int, ...]]:
        columns = len(self.wanted)
        return [
            (3,),
            (columns,),
            (self.measures, EDGES),
            (len(self.positions),),
            (len(self.categories),),
            (self.outputs if self.outputs > 1 else 0,),
            (columns, min(self.outputs, MAX_SIGNED_OUTPUTS)),
            (columns,),
        ]

    @cached_property
    def _ends(self) -> list[int]:
        return list(accumulate((int(np.prod(shape)) for shape in self._shapes), initial=0))

    @property
    def size(self) -> int:
        return self._ends[-1]

    def view(self, vector: Floats) -> Tally:
        spans = zip(pairwise(self._ends), self._shapes, strict=True)
        return Tally(*(vector[start:stop].reshape(shape) for (start, stop), shape in spans))

    def faults(self, profile: Profile) -> Iterator[tuple[str, str]]:
        """For an imported profile: each field that breaks a rule, and the rule."""
        allowed = np.zeros(self.plan.width + 1, dtype=bool)
        allowed[:-1] = self.plan.is_word
        for term, span in self.categories:
            allowed[span.start : span.start + len(term.levels)] = True
        are_known = allowed[self.positions.clip(max=self.plan.width)].all()
        if not are_known or (np.diff(self.positions) <= 0).any():
            yield "positions", "rise, and be those of levels or words"
        lengths = {
            "marks": self.measures * len(QUANTILES),
            "tally": self.size,
            "dropped": len(self.wanted),
            "own_words": len(self.plan.texts) * EDGES,
            "novelty": len(self.categories),
        }
        for name, length in lengths.items():
            values = getattr(profile, name)
            if values.shape != (length,) or (np.abs(values) > LARGEST).any():
                yield name, f"be a list of {length:,} numbers, of a size up to {LARGEST:g}"
        for name in ("dropped", "novelty"):
            if ((shares := getattr(profile, name)) < 0).any() or (shares > 1).any():
                yield name, "hold shares from 0 to 1"
        tally = self.view(profile.tally)
        counts = np.concatenate([part.ravel() for part in tally[1:6]])
        is_whole = 1 <= tally.rows == tally.totals[1] <= 2**53
        if not (is_whole and ((counts >= 0) & (counts <= tally.rows)).all()):
            yield "tally", "count some rows, and no more than those in any bin"
