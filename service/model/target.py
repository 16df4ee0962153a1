"""The column to predict: its values, or its classes and which of two is the positive one."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from msgspec import Struct

from service.blocks import Block, Floats, Source
from service.errors import InvalidInputError, invalid_option
from service.families import AnyFamily, Evaluation, Label
from service.families.family import ValueFamily
from service.families.gaussian import Gaussian
from service.features.survey import Tally, looked_up
from service.features.terms.category import NUMBER, in_order
from service.fields import Cell, Number, Real
from service.model.denominator import Denominator
from service.notices import quoted
from service.table import Chunk, ColumnProfile, ColumnSpec, Words, fold, spell_number
from service.table.cells.names import bare_number

BLANKS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "?")
# Beside such codes as EU and APAC, NA is one too.
CODE = re.compile("[A-Z]{2,5}")
AFFIRMATIVE = ("yes", "true", "y", "t")


class Target(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """`classes` is empty for regression. `baseline` is the mean, or each class's share of rows."""

    column: ColumnSpec
    family: AnyFamily
    classes: Sequence[Cell | Number | bool]
    baseline: Sequence[Real]
    denominator: Denominator | None = None

    @property
    def columns(self) -> list[ColumnSpec]:
        return [self.column, self.denominator.column] if self.denominator else [self.column]

    @property
    def exposure(self) -> Denominator | None:
        per = self.denominator
        return per if per and per.role == "exposure" else None

    def balancing_factors(self) -> Floats:
        """What to multiply each class's weights by, so that all classes weigh the same."""
        return np.reciprocal(np.multiply(self.baseline, len(self.baseline), dtype=np.float64))

    def evaluate(
        self, source: Source[Block], coefficients: Floats, class_factors: Floats | None = None
    ) -> Any:
        """The `Evaluation` of these rows, with their own weights. Those of other rows add to it."""
        return source.reduce(partial(self._evaluate, coefficients, class_factors))

    def _evaluate(self, coefficients: Floats, factors: Floats | None, block: Block) -> Evaluation:
        if factors is not None:
            weights = block.row_weights / factors[block.targets.astype(np.intp)]
            block = replace(block, weights=weights)
        return self.family.evaluate(block, block.scores(coefficients), self.baseline)

    def encode(self, chunk: Chunk) -> Floats:
        """Each row's value, its share of successes, or the index of its class."""
        name = self.column.name
        if not name:
            return np.zeros(chunk.rows)
        if isinstance(self.family, ValueFamily):
            values = chunk.numbers(name)
            if math.isfinite(self.family.lowest):
                self.family.check_range(name, values.min())
            trials = self.denominator.trials(chunk) if self.denominator else None
            return values if trials is None else values / trials
        cells = chunk.columns[name]
        labels = cells.values if isinstance(cells, Words) else map(float, self.classes)
        indexes = {label: find_label(label, self.classes) for label in labels}
        targets = looked_up(cells, {v: i for v, i in indexes.items() if i is not None}, np.nan)
        if np.isnan(targets).any():
            row = int(np.isnan(targets).argmax())
            found = (
                cells.values[cells.codes[row]] if isinstance(cells, Words) else float(cells[row])
            )
            detail = (
                f"{name!r} holds {found!r}, which is not among the classes {quoted(self.classes)}."
            )
            raise InvalidInputError("unknown_class", detail)
        return targets


# Stands in while rows are clustered: every row's target is 0.
NO_TARGET = Target(ColumnSpec("", "number"), Gaussian(), (), (0.0,))


def without_blanks(column: ColumnProfile) -> ColumnProfile:
    """In a feature, NA can stand as a level. In a target it would be predicted, so it cannot."""
    if column.type != "category" or column.literal != "string" or column.spelling.boolean:
        return column
    levels = column.levels or {}
    others = [level for level in levels if level not in BLANKS]
    regions = all(map(CODE.fullmatch, others)) and not {"YES", "NO"} & {*others}
    blanks = [word for word in BLANKS if word != "NA" or not regions]
    found = [levels[word] for word in blanks if word in levels]
    spelling = replace(column.spelling, na=[*column.spelling.na, *blanks])
    missing, distinct = column.missing + sum(found), column.distinct - len(found)
    kept = {level: count for level, count in levels.items() if level not in blanks}
    return replace(column, spelling=spelling, missing=missing, distinct=distinct, levels=kept)


def learn_classes(
    column: ColumnProfile, tally: Tally, positive: Label | None, previous: Sequence[Label] | None
) -> tuple[list[Label], list[float]]:
    """The classes in order, the positive one of two last, and the weight of each."""
    values = sorted(tally) if column.type == "number" else in_order(list(tally))
    if len(values) < 2:
        detail = f"The rows that can be used have one value of {column.name!r}: nothing to learn."
        raise InvalidInputError("one_class", detail)
    labels, weights = [_as_given(value, column) for value in values], [tally[v] for v in values]
    ordered = column.type == "number" or column.spelling.boolean
    ordered = ordered or bool(column.spelling.decimal) or all(map(NUMBER.fullmatch, values))
    if len(labels) == 2 and _positive_index(labels, weights, ordered, positive, previous) == 0:
        return labels[::-1], weights[::-1]
    return labels, weights


def check_positive(positive: Label, column: ColumnProfile) -> None:
    labels: Iterable[Any] = column.levels or {column.min, column.max} - {None}
    if labels:
        _required_index(positive, [_as_given(label, column) for label in sorted(labels)])


def find_label(label: Label, classes: Sequence[Label]) -> int | None:
    """Forms and files give every label as text, so 1, "1" and "1.0" are all the class 1."""
    text, spellings = _spell(label), [_spell(known) for known in classes]
    if text in spellings:
        return spellings.index(text)
    with suppress(ValueError):
        if all(spelling == spell_number(float(spelling)) for spelling in spellings):
            text = spell_number(float(text))
    loose = [index for index, spelling in enumerate(spellings) if fold(spelling) == fold(text)]
    loose = loose or [at for at, spelling in enumerate(spellings) if bare_number(spelling) == text]
    return loose[0] if len(loose) == 1 else None


def _spell(label: Label) -> str:
    if isinstance(label, bool):
        return str(label).lower()
    return label if isinstance(label, str) else spell_number(label)


def _as_given(value: str | float, column: ColumnProfile) -> Label:
    if column.literal != "number":
        return value == "true" if column.literal == "boolean" else _spell(value)
    number = float(value)
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number


def _positive_index(
    labels: list[Label],
    weights: list[float],
    ordered: bool,
    asked: Label | None,
    previous: Sequence[Label] | None,
) -> int:
    """`ordered` labels are numbers or booleans, however they were given, the larger last."""
    if asked is not None:
        return _required_index(asked, labels)
    if previous and len(previous) == 2 and (found := find_label(previous[1], labels)) is not None:
        return found
    if ordered:
        return 1
    words = [fold(str(label)) for label in labels]
    for word in AFFIRMATIVE:
        # A lone letter is only a yes beside its own no.
        if word in words and (len(word) > 1 or {*words} in ({"y", "n"}, {"t", "f"})):
            return words.index(word)
    return int(weights[1] <= weights[0])


def _required_index(positive: Label, labels: Sequence[Label]) -> int:
    index = find_label(positive, labels)
    if index is None:
        raise invalid_option(
            f"positive is {positive!r}, but the target's labels are {quoted(labels)}."
        )
    return index
