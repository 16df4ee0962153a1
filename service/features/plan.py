"""The frozen recipe from a table's columns to a model's terms."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from service.blocks import Floats
from service.features.terms.category import Factor
from service.features.terms.powers import Monomial, products, spell
from service.features.terms.quantity import Quantity
from service.features.terms.text import Vocabulary
from service.table import ColumnSpec, Spelling


class Term(NamedTuple):
    """An entry of θ. `position` is the design's column that it stands on."""

    name: str
    columns: tuple[str, ...]
    position: int
    degree: int = 1


@dataclass(frozen=True)
class Plan:
    """The design's columns are the `monomials`, a flag for each quantity that had missing cells,
    each factor's slots, and each vocabulary's words. Solvers hold θ in that order too; users see it
    in `order`.
    """

    columns: Sequence[ColumnSpec]
    quantities: Sequence[Quantity]
    factors: Sequence[Factor]
    degree: int = 1
    intercept: bool = True
    vocabularies: Sequence[Vocabulary] = ()
    # Whether no level is left out as a reference: a centre has a share of each.
    every_level: bool = False

    @cached_property
    def monomials(self) -> list[Monomial]:
        numeric = {column.name for column in self.columns if column.type == "number"}
        multiplied = [i for i, q in enumerate(self.quantities) if q.column in numeric]
        return [
            (),
            *((i,) for i in range(len(self.quantities))),
            *products(multiplied, self.degree),
        ]

    @cached_property
    def flagged(self) -> list[int]:
        return [i for i, quantity in enumerate(self.quantities) if 0 < quantity.missing_share < 1]

    @cached_property
    def dense_width(self) -> int:
        return len(self.monomials) + len(self.flagged)

    @cached_property
    def factor_starts(self) -> list[int]:
        """The position of each factor's first slot, and last the position after them all."""
        widths = (factor.unknown + 1 for factor in self.factors)
        return list(accumulate(widths, initial=self.dense_width))

    @cached_property
    def vocabulary_starts(self) -> list[int]:
        widths = (len(vocabulary.words) + 1 for vocabulary in self.vocabularies)
        return list(accumulate(widths, initial=self.factor_starts[-1]))

    @property
    def factor_spans(self) -> list[tuple[Factor, int]]:
        return list(zip(self.factors, self.factor_starts, strict=False))

    @property
    def vocabulary_spans(self) -> list[tuple[Vocabulary, int]]:
        return list(zip(self.vocabularies, self.vocabulary_starts, strict=False))

    @property
    def averaged(self) -> list[tuple[int, Sequence[float]]]:
        """Where the columns start that an unknown level or text averages, and their shares in it.

        Its own column comes right after them.
        """
        levels = [(start, factor.shares) for factor, start in self.factor_spans]
        return levels + [(start, vocabulary.means) for vocabulary, start in self.vocabulary_spans]

    @property
    def unknown_positions(self) -> list[int]:
        return [start + len(shares) for start, shares in self.averaged]

    def with_unknown_as_average(self, coefficients: Floats) -> Floats:
        """For (outputs, width). In a distance, a wordless text stays at the origin."""
        filled = coefficients.copy()
        for start, shares in self.averaged[: len(self.factors) if self.every_level else None]:
            unknown = start + len(shares)
            filled[:, unknown] = coefficients[:, start:unknown] @ np.array(shares)
        return filled

    @cached_property
    def words(self) -> list[str]:
        """Those of the design's last columns; blank for the mark of a wordless text."""
        return [word for vocabulary in self.vocabularies for word in (*vocabulary.words, "")]

    @property
    def width(self) -> int:
        return self.vocabulary_starts[-1]

    @cached_property
    def terms(self) -> list[Term]:
        names = [quantity.column for quantity in self.quantities]
        terms = [Term("intercept", (), 0, 0)] if self.intercept else []
        for position, monomial in enumerate(self.monomials[1:], 1):
            columns = tuple(names[i] for i in dict.fromkeys(monomial))
            name = spell(monomial, names)
            name = "`intercept`" if name == "intercept" else name
            terms.append(Term(name, columns, position, len(monomial)))
        for position, i in enumerate(self.flagged, len(self.monomials)):
            terms.append(Term(f"{names[i]}=(missing)", (names[i],), position))
        for index, factor in enumerate(self.factors):
            # The first level is the reference, unless there is no intercept to stand in for it.
            first = 1 if (self.intercept or index) and not self.every_level else 0
            slots = list(enumerate(factor.names, self.factor_starts[index]))[first:]
            terms += [Term(name, (factor.column,), position) for position, name in slots]
        for vocabulary, start in self.vocabulary_spans:
            columns = tuple(vocabulary.columns)
            terms += [Term(name, columns, at) for at, name in enumerate(vocabulary.names, start)]
        return terms

    @cached_property
    def order(self) -> list[int]:
        """Indexes of `terms`: the intercept, each column's own terms in turn, then products."""
        place = {column.name: index for index, column in enumerate(self.columns)}
        keys = [(t.degree, place[t.columns[0]] if t.degree == 1 else 0) for t in self.terms]
        return sorted(range(len(keys)), key=keys.__getitem__)

    @cached_property
    def owners(self) -> list[tuple[str, ...]]:
        """The table's columns behind each of the design's."""
        owners: list[tuple[str, ...]] = [()] * self.width
        for term in self.terms:
            owners[term.position] = term.columns
        for factor, start in self.factor_spans:
            owners[start : start + factor.unknown + 1] = [(factor.column,)] * (factor.unknown + 1)
        for vocabulary, start in self.vocabulary_spans:
            owners[start + len(vocabulary.words)] = tuple(vocabulary.columns)
        return owners

    def columns_behind(self, positions: Sequence[int]) -> list[str]:
        names = {name for position in positions for name in self.owners[position]}
        return [column.name for column in self.columns if column.name in names]

    def to_json(self) -> dict[str, Any]:
        return {
            "columns": [asdict(column) for column in self.columns],
            "quantities": [own_fields(quantity) for quantity in self.quantities],
            "factors": [own_fields(factor) for factor in self.factors],
            "degree": self.degree,
            "intercept": self.intercept,
            "vocabularies": [own_fields(vocabulary) for vocabulary in self.vocabularies],
            "every_level": self.every_level,
        }

    @staticmethod
    def from_json(fields: Mapping[str, Any]) -> "Plan":
        return Plan(
            [wanted_from_json(column) for column in fields["columns"]],
            [Quantity(**quantity) for quantity in fields["quantities"]],
            [Factor(**factor) for factor in fields["factors"]],
            fields["degree"],
            fields["intercept"],
            [Vocabulary(**vocabulary) for vocabulary in fields["vocabularies"]],
            fields["every_level"],
        )


def own_fields(instance: Any) -> dict[str, Any]:
    """`asdict` without its deep copy, which is slow on a long list of levels."""
    return {name: getattr(instance, name) for name in instance.__dataclass_fields__}


def wanted_from_json(fields: Mapping[str, Any]) -> ColumnSpec:
    return ColumnSpec(fields["name"], fields["type"], Spelling(**fields["spelling"]))
