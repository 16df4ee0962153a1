"""A plan: the table's columns, and the ordered terms that turn them into a design."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, structs
from scipy.sparse import csr_array

from service.blocks import Floats, Mask
from service.descent.penalty import PenaltyMatrix
from service.features.terms import AnyTerm, Term
from service.features.terms.category import Category
from service.features.terms.numbers import Polynomial, numbers_term
from service.features.terms.shapes import Shapes
from service.features.terms.term import DenseTerm, Indexes, LevelTerm, SparseTerm, are_distinct
from service.features.terms.text import Text
from service.table import ColumnSpec
from service.table.limits import MAX_COLUMNS


class Plan(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """A position is a column of the design, and an entry is one of θ's, on one of those positions.

    Solvers hold θ in the order of the terms. Users see it in `order`.
    """

    columns: Annotated[list[ColumnSpec], Meta(min_length=1, max_length=MAX_COLUMNS)]
    terms: Annotated[list[AnyTerm], Meta(min_length=1, max_length=4 * MAX_COLUMNS)]

    @property
    def numbers(self) -> Polynomial:
        return numbers_term(self.terms)

    @property
    def shapes(self) -> Shapes | None:
        """The curves and pairs, which are the last term if there are any."""
        return last if isinstance(last := self.terms[-1], Shapes) else None

    @property
    def intercept(self) -> bool:
        return self.numbers.intercept

    @property
    def degree(self) -> int:
        return self.numbers.degree

    @cached_property
    def spans(self) -> list[tuple[Term, slice]]:
        """Each term, and its positions."""
        ends = accumulate(term.width for term in self.terms)
        return [(t, slice(end - t.width, end)) for t, end in zip(self.terms, ends, strict=True)]

    def spans_of[T: Term](self, kind: type[T]) -> list[tuple[T, slice]]:
        return [(term, span) for term, span in self.spans if isinstance(term, kind)]

    @cached_property
    def width(self) -> int:
        return sum(term.width for term in self.terms)

    @cached_property
    def dense_width(self) -> int:
        return sum(term.width for term in self.terms if isinstance(term, DenseTerm))

    @cached_property
    def cells_per_row(self) -> int:
        """Of the design, but for words."""
        return sum(term.cells_per_row for term in self.terms)

    @cached_property
    def positions(self) -> Indexes:
        """Of each entry."""
        return np.concatenate([term.entries + span.start for term, span in self.spans])

    @property
    def size(self) -> int:
        return len(self.positions)

    @cached_property
    def order(self) -> Indexes:
        """The entries as users see them: the intercept, each column's own, and then products."""
        places = {column.name: place for place, column in enumerate(self.columns)}
        return np.concatenate([term.ranks(places) for term in self.terms]).argsort(kind="stable")

    @property
    def shown_positions(self) -> Indexes:
        return self.positions[self.order]

    @cached_property
    def names(self) -> list[str]:
        """Of the entries, as users see them."""
        names = np.array(list(chain.from_iterable(t.names() for t in self.terms)), dtype=object)
        return list(names[self.order])

    @cached_property
    def owners(self) -> list[tuple[str, ...]]:
        """The table's columns behind each position."""
        return list(chain.from_iterable(term.owners() for term in self.terms))

    def columns_behind(self, positions: Iterable[int]) -> list[str]:
        return self.in_order({name for position in positions for name in self.owners[position]})

    def in_order(self, names: Iterable[str]) -> list[str]:
        chosen = set(names)
        return [column.name for column in self.columns if column.name in chosen]

    def entries_within(self, names: Iterable[str]) -> Indexes:
        """Those that need no other column."""
        allowed = set(names)
        return np.flatnonzero([allowed.issuperset(self.owners[at]) for at in self.positions])

    def constant_columns(self) -> list[str]:
        """Those that no term can learn anything from."""
        idle = {name for term in self.terms if term.is_constant for name in term.inputs}
        idle |= {quantity.column for quantity in self.numbers.quantities if quantity.constant}
        flagged = (term for term, _ in self.spans_of(DenseTerm)[1:])
        return self.in_order(idle - {name for term in flagged for name in term.inputs})

    @cached_property
    def is_word(self) -> Mask:
        """By position."""
        marks = np.zeros(self.width, dtype=bool)
        for _, span in self.texts:
            marks[span.start : span.stop - 1] = True
        return marks

    @cached_property
    def texts(self) -> list[tuple[Text, slice]]:
        return self.spans_of(Text)

    @property
    def has_text(self) -> bool:
        return bool(self.texts)

    def top_words(self, values: Floats, count: int, text: Text | None = None) -> list[str]:
        """Those with the largest values above 0, by position: of one text, or of all."""
        span = next((span for each, span in self.texts if each is text), slice(0, self.width))
        values = values[span] * self.is_word[span]
        best = np.argsort(-values)[:count]
        return [self.word_at(span.start + index)[1] for index in best[values[best] > 0]]

    def word_at(self, position: int) -> tuple[str, str]:
        """The label of its text, and the word."""
        text, span = next((text, span) for text, span in self.texts if position < span.stop)
        return text.label, text.words[position - span.start]

    @cached_property
    def average(self) -> Floats:
        """The design's row for the average training row: numbers at their mean, levels mixed."""
        return np.concatenate([term.average() for term in self.terms])

    @cached_property
    def penalty(self) -> PenaltyMatrix:
        return PenaltyMatrix.of_blocks([term.penalty() for term in self.terms])

    @cached_property
    def unknown_positions(self) -> list[int]:
        return [span.stop - 1 for term, span in self.spans if term.unknown_shares is not None]

    @cached_property
    def unknown_as_average(self) -> csr_array:
        """From the coefficients of the known levels and words to those of the unknown ones."""
        shares: list[Any] = [np.empty(0)]
        counts = np.zeros(self.width + 1, dtype=np.intp)
        known = [counts[:0]]
        for term, span in self.spans:
            if (mix := term.unknown_shares) is not None:
                shares.append(mix)
                known.append(np.arange(len(mix)) + span.start)
                counts[span.stop] = len(mix)
        cells = np.concatenate(shares), np.concatenate(known), counts.cumsum()
        return csr_array(cells, (self.width, self.width))

    def with_unknown_as_average(self, coefficients: Floats) -> Floats:
        """For (outputs, width)."""
        filled, unknown = coefficients.copy(), self.unknown_positions
        filled[:, unknown] = (self.unknown_as_average[unknown] @ coefficients.T).T
        return filled

    def with_means(self, means: Floats) -> Plan:
        """`means` is the mean row of the design."""
        return structs.replace(self, terms=[t.with_means(means[span]) for t, span in self.spans])

    def faults(self) -> Iterator[tuple[str, str]]:
        """For an imported plan: each field that breaks a rule, and the rule. Stop at the first."""
        types = {column.name: column.type for column in self.columns}
        if not are_distinct([column.name for column in self.columns]):
            yield "columns", "differ in name"
        starts = [isinstance(term, Polynomial) for term in self.terms]
        if starts.count(True) != 1 or not starts[0] or self.terms != in_design_order(self.terms):
            yield "terms", "start with the numbers, and come in the design's order"
        if any(isinstance(term, Shapes) for term in self.terms[:-1]):
            yield "terms", "have all curves and pairs in one term, the last"
        if not are_distinct([term.column for term in self.terms if isinstance(term, Category)]):
            yield "terms", "have each category once"
        for index, term in enumerate(self.terms):
            yield from ((f"terms[{index}]", rule) for rule in term.faults(types))
        if self.shapes and not all(factor in self.terms for factor in self.shapes.ruler.factors):
            yield f"terms[{len(self.terms) - 1}]", "have only the plan's own factors on its axes"
        if types.keys() != {name for term in self.terms for name in term.inputs}:
            yield "terms", "read every column"


def in_design_order[T: Term](terms: Sequence[T]) -> list[T]:
    kinds = (DenseTerm, LevelTerm, SparseTerm)
    return [term for kind in kinds for term in terms if isinstance(term, kind)]
