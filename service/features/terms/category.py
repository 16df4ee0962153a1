"""A category: an entry of θ for each of its levels."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Annotated

import numpy as np
from msgspec import Meta, structs
from numpy.typing import NDArray

from service.blocks import Floats
from service.errors import invalid_option
from service.expressions import DesignCell, Level
from service.features.survey import Tally
from service.features.terms.factor import MAX_LEVELS, Factor, usual_reference
from service.features.terms.term import UNSEEN, Indexes, Oddity, Request, Term, missing_cells
from service.fields import Cell
from service.notices import quoted
from service.table import Chunk, Words, fold
from service.table.cells.names import bare_number
from service.table.cells.values import BOOLEANS

# Once a column has more than MANY_LEVELS, those with fewer than RARE_ROWS share one slot.
MANY_LEVELS = 100
RARE_ROWS = 5
MAX_POOLED = 50_000

NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class Category(Factor, frozen=True, tag="category"):
    """After the levels come a slot for the `pooled` ones and one for missing cells, if need be."""

    pooled: Annotated[list[Cell], Meta(max_length=MAX_POOLED)]
    has_missing: bool
    # Whether 2139 stands for the level 02139, if for no other.
    matches_numbers: bool = False

    types = ("category",)

    @classmethod
    def survey(cls, request: Request, chunk: Chunk, weights: Floats | None) -> tuple[Tally, ...]:
        return tuple(Tally.of(chunk.words(name), weights) for name in request.named("category"))

    @classmethod
    def learn(
        cls, request: Request, seen: Sequence[Tally], rows: float, earlier: Sequence[Term]
    ) -> list[Category]:
        terms: list[Category] = []
        for column, tally in zip(request.named("category"), seen, strict=True):
            reference = usual_reference(request, terms[:1] or earlier)
            term = cls.of_tally(column, tally, rows, reference)
            level = request.references.get(column)
            terms.append(term if level is None else term.compared_with(level))
        return terms

    @classmethod
    def of_tally(cls, column: str, tally: Tally, rows: float, reference: int | None) -> Category:
        seen = sorted(tally.keys() - {None}, key=lambda level: (-tally[level], level))
        common = len(seen)
        if len(seen) > MANY_LEVELS:
            least = (RARE_ROWS - 1e-9) * tally.total() / rows
            common = min(sum(tally[level] >= least for level in seen), MAX_LEVELS)
        levels, pooled = in_order(seen[:common]), sorted(seen[common : common + MAX_POOLED])
        weights = [tally[level] for level in levels]
        if pooled:
            weights.append(sum(tally[level] for level in pooled))
        if None in tally:
            weights.append(tally[None])
        shares = (np.array(weights) / sum(weights)).tolist()
        return cls(column, levels, shares, reference, pooled, None in tally, matches_numbers=True)

    def compared_with(self, level: str) -> Category:
        """With that level as its reference, matched as a prediction's cell would be."""
        labels, asked = self.labels, f"The reference {level[:100]!r}"
        if level in labels:
            return structs.replace(self, reference=labels.index(level))
        slot = self._slot_of.get(level, self._loosely(level))
        if slot == self.unknown:
            known = f"Its levels in the rows that can be used are {quoted(labels)}."
            raise invalid_option(f"{asked} is no level of {self.column!r}. {known}")
        if slot == len(self.levels):
            remedy = "Choose a commoner level, or '(other)'."
            raise invalid_option(
                f"{asked} is so rare in {self.column!r} that it was pooled. {remedy}"
            )
        return structs.replace(self, reference=slot)

    @property
    def labels(self) -> list[str]:
        extras = {"(other)": bool(self.pooled), "(missing)": self.has_missing}
        return [*self.levels, *filter(extras.get, extras)]

    @property
    def missing_slot(self) -> int:
        return self.unknown - self.has_missing

    @property
    def is_constant(self) -> bool:
        return len(self.shares) == 1

    def strings(self) -> Iterator[str]:
        return chain(self.levels, self.pooled)

    def slots(self, chunk: Chunk, oddities: list[Oddity] | None = None) -> NDArray[np.int32]:
        words, exact, missing = chunk.words(self.column), self._slot_of, self.missing_slot
        found = [exact[value] if value in exact else self._loosely(value) for value in words.values]
        slots = np.array([*found, missing], dtype=np.int32).take(words.codes)
        if oddities is not None and len(rows := (slots >= missing).nonzero()[0]):
            oddities += self._oddities(words, rows)
        return slots

    def formula(self) -> list[DesignCell]:
        return [DesignCell(Level(self.column, [*self.strings()], self.slots, self.unknown))]

    def _oddities(self, words: Words, rows: Indexes) -> Iterator[Oddity]:
        name, codes = self.column, words.codes[rows]
        yield missing_cells(name, rows[codes < 0])
        levels = quoted(words.values[code][:50] for code in sorted(set(codes.tolist()) - {-1}))
        detail = f"{name!r} has levels not seen in training, which count as average: {levels}."
        yield Oddity(UNSEEN, name, rows[codes >= 0], detail)

    @cached_property
    def _slot_of(self) -> dict[str, int]:
        slots = dict.fromkeys(self.pooled, len(self.levels))
        return slots | {level: slot for slot, level in enumerate(self.levels)}

    @cached_property
    def _slot_of_folded(self) -> dict[str, int]:
        slots: dict[str, int] = {}
        for level, slot in self._slot_of.items():
            # With both "AA" and "aa" in training, "aA" is neither.
            if slots.setdefault(key := self._key(level), slot) != slot:
                slots[key] = self.unknown
        return slots

    @cached_property
    def _slot_of_number(self) -> dict[str, int]:
        slots: dict[str, int] = {}
        for level, slot in self._slot_of.items() if self.matches_numbers else ():
            if (number := bare_number(level)) and slots.setdefault(number, slot) != slot:
                slots[number] = self.unknown
        return slots

    def _loosely(self, value: str) -> int:
        slot = self._slot_of_folded.get(key := self._key(value))
        return self._slot_of_number.get(key, self.unknown) if slot is None else slot

    def _key(self, value: str) -> str:
        """The same for 2 and 2.0, and for yes and true where the levels are answers."""
        key = fold(value)
        key = key.removesuffix(".0") if key.endswith(".0") and NUMBER.fullmatch(key) else key
        return BOOLEANS.get(key, key) if self._are_answers else key

    @cached_property
    def _are_answers(self) -> bool:
        return sorted(BOOLEANS.get(level.lower(), "") for level in self.levels) == ["false", "true"]


def in_order(levels: Sequence[str]) -> list[str]:
    """By value if all are numbers, else alphabetically whatever the letter case."""
    if all(map(NUMBER.fullmatch, levels)):
        return sorted(levels, key=lambda level: (float(level), level))
    return sorted(levels, key=lambda level: (fold(level), level))
