"""A job that is like a model: the options it takes over, and how its table must be read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from service.errors import InvalidInputError
from service.model import Model
from service.model.target import BLANKS
from service.remedies import query
from service.table import ColumnProfile, ColumnSpec, ColumnType, Description, fold
from service.table.cells.numerals import numbers_among

Chosen = Mapping[str, Any]

# An option that only refines another, and the values of that other under which it applies.
REFINES = {
    "power": ("family", ("tweedie",)),
    "learning_rate": ("solver", ("gd", "sgd", None)),
    "batch_size": ("solver", ("sgd",)),
}


def inherited(theirs: Chosen, given: Chosen) -> dict[str, Any]:
    """Those of `theirs` that still hold. Any other conflict is for the user to settle."""
    kept = {name: value for name, value in theirs.items() if name not in given}
    for name, (refined, values) in REFINES.items():
        if refined in given and given[refined] not in values:
            kept.pop(name, None)
    if given.get("features") and kept.get("exclude"):
        asked = set(map(fold, given["features"]))
        kept["exclude"] = [name for name in kept["exclude"] if fold(name) not in asked]
    return kept


def usual_columns(model: Model, given: Chosen) -> list[ColumnSpec]:
    """Those of the model that the job's table should have in the same types."""
    if given.get("types", {}) is None:
        return []
    columns = list(model.wanted)
    if target := model.target and model.target.column:
        # Words that mean missing in the target alone must not spread to the other columns.
        columns.append(replace(target, spelling=replace(target.spelling, na=_told(target))))
    excluded = set(map(fold, given.get("exclude") or ()))
    return [column for column in columns if fold(column.name) not in excluded]


def _told(target: ColumnSpec) -> list[str]:
    return [word for word in target.spelling.na if word not in BLANKS]


def with_usual_types(options: Chosen, usual: Sequence[ColumnSpec], table: Description) -> Chosen:
    """The model's categories stay categories, whatever this table's upload took them for."""
    typed = set(map(fold, options.get("types") or ()))
    types: dict[str, ColumnType] = {
        column.name: spec.type
        for spec, column in _pairs(options, usual, table)
        if spec.type in ("category", "text")
        and fold(column.name) not in typed
        and column.type != spec.type
        and column.distinct
        and _are_codes(column)
    }
    return {**options, "types": {**(options.get("types") or {}), **types}} if types else options


def check_stand_ins(options: Chosen, usual: Sequence[ColumnSpec], table: Description) -> None:
    """Refuses a table that holds as values what the model's upload was told means missing."""
    for spec, column in _pairs(options, usual, table):
        for word in sorted(set(spec.spelling.na) - set(column.spelling.na)):
            if word in (column.levels or ()) or {column.min, column.max} & {
                *numbers_among((word,))
            }:
                fix = query("na", word, words="Upload the file with {}")
                raise InvalidInputError(
                    "datasets_differ",
                    f"Column {column.name!r} holds {word!r}, which meant missing when the model "
                    f"was trained. {fix}, or send it with the job.",
                    [fix],
                )


def _are_codes(column: ColumnProfile) -> bool:
    return column.type != "date" and not (column.spelling.unit or column.spelling.clock)


def _pairs(
    options: Chosen, usual: Sequence[ColumnSpec], table: Description
) -> list[tuple[ColumnSpec, ColumnProfile]]:
    exact = {column.name: column for column in table.columns}
    loose = {fold(name): column for name, column in exact.items()}
    excluded = set(map(fold, options.get("exclude") or ()))
    found = ((spec, exact.get(spec.name) or loose.get(fold(spec.name))) for spec in usual)
    return [(spec, column) for spec, column in found if column and fold(spec.name) not in excluded]
