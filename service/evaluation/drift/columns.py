"""A column's counts, then and now: the shares to test, and the bins to show."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

import numpy as np

from service.blocks import Floats
from service.evaluation.drift.counting import Counter
from service.evaluation.drift.shifts import Shares
from service.features.terms.category import Category
from service.features.terms.quantity import FIRST_DAY, LAST_DAY, Quantity
from service.features.terms.text import Text
from service.model.profile import EDGES, Tally

MISSING, UNSEEN, OTHER = "(missing)", "(unseen)", "(other)"
# A level with fewer rows may have its own bin by luck, which leaves too few among the others.
LUCKY_ROWS = 15
MAX_LABEL = 60

Spell = Callable[[float], str]
# Gives each bin's label, and its rows in training and now. Only a reply needs them.
Bins = Callable[[], list[tuple[str, float, float]]]


@dataclass
class Facet:
    """`kind(i)` words the rows of the i-th share. They were chosen among `choices`."""

    shares: Shares
    kind: Callable[[int], str]
    choices: int = 1


@dataclass
class Column:
    name: str
    facets: list[Facet] = field(default_factory=list)
    bins: Bins = list
    # Why its values are not compared.
    excuse: str | None = None


class Columns:
    def __init__(self, counter: Counter, now: Floats) -> None:
        assert counter.model.profile
        self._counter, self._layout, self._profile = counter, counter.layout, counter.model.profile
        self.before, self.now = self._layout.view(self._profile.tally), self._layout.view(now)

    def __iter__(self) -> Iterator[Column]:
        layout, plan = self._layout, self._layout.plan
        columns = {column.name: Column(column.name) for column in layout.wanted}
        for measure, quantity in enumerate(plan.numbers.quantities):
            self._number(columns[quantity.column], measure, partial(_spelled, quantity))
            if quantity.is_date:
                columns[quantity.column].excuse = "is a date, which may move on"
        if layout.has_own_exposure:
            self._number(columns[layout.wanted[-1].name], layout.first_text - 1, _exponential)
        for index, (category, span) in enumerate(layout.categories):
            self._category(columns[category.column], index, category, span)
        for measure, (text, span) in enumerate(plan.texts, layout.first_text):
            for name in text.columns:  # A column's own term comes after one that it shares.
                self._text(columns[name], measure, text, span)
        for name in columns.keys() & self._profile.identifiers:
            columns[name].facets, columns[name].excuse = [], "is an identifier"
        for place, column in enumerate(columns.values()):
            column.facets.append(self._missing(place))
            yield column

    def measure(self, measure: int, spell: Spell, rows: Sequence[float]) -> tuple[Facet, Bins]:
        """The rows under each distinct edge. Those over it are the rest, so need no test."""
        edges, first = np.unique(self._counter.edges[measure], return_index=True)
        before, now = self.before.below[measure, first], self.now.below[measure, first]
        marks, is_upper = self._counter.marks[measure, first // 2], first % 2 == 1
        shares = Shares(before, rows[0], now, rows[1])

        def kind(at: int) -> str:
            return f"{'at most' if is_upper[at] else 'under'} {spell(marks[at])}"

        def bins() -> list[tuple[str, float, float]]:
            labels = [f"under {spell(marks[0])}"]
            for low, high in pairwise(map(spell, marks)):
                labels.append(low if low == high else f"{low} to {high}")
            labels.append(f"over {spell(marks[-1])}")
            counts = (np.diff([0, *each, n]) for each, n in zip((before, now), rows, strict=True))
            return list(zip(labels, *counts, strict=True))

        return Facet(shares, kind, (len(edges) + 1) // 2 + 1), bins

    def _present(self, name: str) -> tuple[float, float]:
        place = self._layout.places[name]
        before, now = (max(t.rows - t.missing[place], 0) for t in (self.before, self.now))
        return before, now

    def _missing(self, place: int) -> Facet:
        before, now, own = self.before, self.now, slice(place, place + 1)
        dropped = self._profile.dropped[place] * before.rows
        usual = np.maximum(
            before.missing[own], min(dropped, now.missing[place] * _ratio(before, now))
        )
        return Facet(Shares(usual, before.rows, now.missing[own], now.rows), lambda _: "missing")

    def _number(self, column: Column, measure: int, spell: Spell) -> None:
        facet, column.bins = self.measure(measure, spell, self._present(column.name))
        column.facets = [facet]

    def _own(self, span: slice) -> tuple[list[int], Floats, Floats]:
        """The slots or words in a term that are counted on their own, and their counts."""
        own = slice(*self._layout.positions.searchsorted([span.start, span.stop]))
        slots = (self._layout.positions[own] - span.start).tolist()
        return slots, self.before.hits[own], self.now.hits[own]

    def _category(self, column: Column, index: int, term: Category, span: slice) -> None:
        slots, before, now = self._own(span)
        old_rows, new_rows = self._present(column.name)
        labels = [term.levels[slot][:MAX_LABEL] for slot in slots]
        old_unseen, new_unseen = self.before.unseen[index], self.now.unseen[index]
        old_other = max(old_rows - before.sum() - old_unseen, 0)
        new_other = max(new_rows - now.sum() - new_unseen, 0)
        usual_unseen = old_unseen + self._profile.novelty[index] * self.before.rows
        luck = np.sqrt(before[before < max(LUCKY_ROWS, 1.5 * before.min(initial=np.inf))]).sum()
        old, new = np.array([[old_other, usual_unseen], [new_other, new_unseen]])
        rest = Shares(old, old_rows, new, new_rows, np.array([1 + luck, 1]), rises_only=True)
        column.facets = [
            Facet(Shares(before, old_rows, now, new_rows), lambda at: repr(labels[at]), term.width),
            Facet(rest, ["a level that was rare", "a level not seen in training"].__getitem__),
        ]
        rare = [(OTHER, old_other, new_other), (UNSEEN, old_unseen, new_unseen)]
        column.bins = lambda: [*zip(labels, before, now, strict=True), *rare]

    def _text(self, column: Column, measure: int, text: Text, span: slice) -> None:
        rows = self.before.rows, self.now.rows
        lengths, bins = self.measure(measure, "{:.3g}".format, rows)
        # Anything from training's own rows to wholly new ones like them is usual.
        own = self._profile.own_words.reshape(-1, EDGES)[measure - self._layout.first_text]
        least = own[np.unique(self._counter.edges[measure], return_index=True)[1]].clip(0, rows[0])
        usual = (lengths.shares.now * _ratio(self.before, self.now)).clip(
            least, lengths.shares.before
        )
        slots, before, now = self._own(span)
        column.facets = [
            Facet(
                replace(lengths.shares, before=usual),
                lambda at: f"{lengths.kind(at)} known words long",
                lengths.choices,
            ),
            Facet(
                Shares(before, rows[0], now, rows[1]),
                lambda at: f"a text with {text.words[slots[at]]!r}",
                len(text.words),
            ),
        ]
        column.bins = lambda: [(f"{label} words", old, new) for label, old, new in bins()]


def _ratio(before: Tally, now: Tally) -> float:
    return before.rows / now.rows if now.rows else 0


def _exponential(log: float) -> str:
    return f"{math.exp(min(log, 700)):.4g}"


def _spelled(quantity: Quantity, mark: float) -> str:
    """With the digits that tell a hundredth of a standard deviation."""
    value = float(mark) * quantity.scale + quantity.centre
    if quantity.is_date:
        return str(np.datetime64(int(min(max(value, FIRST_DAY), LAST_DAY)), "D"))
    if abs(value) < 1e-12 * abs(quantity.centre):
        return "0"
    size = min(abs(value) / quantity.sd, 1e12) if quantity.sd else 1e3
    return f"{value:.{max(6 if 1e4 <= abs(value) < 1e6 else 4, 3 + int(math.log10(size + 1)))}g}"
