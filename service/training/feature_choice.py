"""Which columns a job learns from, and the levels that their others are compared with."""

from collections.abc import Sequence

from service.errors import InvalidInputError, invalid_option, misused
from service.features.survey import Tally
from service.features.terms.category import MANY_LEVELS, Category
from service.notices import Notice, quoted
from service.remedies import Remedy
from service.table import ColumnProfile, ColumnSpec, Description, Words
from service.table.cells.names import match
from service.table.cells.values import read_values
from service.training.options import Options


def positions_of(names: Sequence[str], table: Description) -> list[int]:
    return match(names, [column.name for column in table.columns])


_MAKE_CATEGORY = "Make it a category with the option types"


def choose_features(
    options: Options,
    table: Description,
    target: ColumnProfile | None,
    taken: set[str],
) -> tuple[list[ColumnProfile], list[Notice]]:
    """Columns that another role has `taken` are features only if they are named as such."""
    excluded = set(positions_of(options.exclude or (), table))
    if options.features is not None:
        asked = sorted(set(positions_of(options.features, table)) - excluded)
        features = [table.columns[position] for position in asked]
        if target and any(column.name == target.name for column in features):
            raise invalid_option(f"The target {target.name!r} cannot also be one of the features.")
        notices: list[Notice] = []
    else:
        taken = taken | {target.name} if target else taken
        others = [
            c for i, c in enumerate(table.columns) if i not in excluded and c.name not in taken
        ]
        features, notices = _usable(others, table.rows)
    if not features:
        reasons = " ".join(notice.detail for notice in notices) or "Leave at least one in."
        fixes = [fix for notice in notices for fix in notice.remedies]
        raise InvalidInputError("no_features", f"No column is left to learn from. {reasons}", fixes)
    return features, notices


def _usable(columns: list[ColumnProfile], rows: int) -> tuple[list[ColumnProfile], list[Notice]]:
    notices = []
    if names := [column.name for column in columns if column.missing == rows]:
        notices.append(Notice("empty", f"Left out for having no values: {quoted(names)}.", names))
    if names := [column.name for column in columns if column.identifier]:
        fix = Remedy("Name one in features", "features", names, "consider")
        detail = f"Left out as identifiers: {quoted(names)}. {fix} to use it."
        notices.append(Notice("identifier", detail, names, remedies=[fix]))
    unusable = {name for notice in notices for name in notice.columns}
    return [column for column in columns if column.name not in unusable], notices


def reference_levels(
    options: Options, table: Description, features: Sequence[ColumnProfile]
) -> dict[str, str]:
    """By the column's own name, and spelled as a cell of it."""
    found: dict[str, str] = {}
    for name, label in (options.reference or {}).items():
        column = table.find(name)
        if fault := _cannot_have_reference(column, features, options.intercept):
            fix = Remedy(_MAKE_CATEGORY, "types", ["category"], column=column.name)
            fixes = [fix] if fix.phrase in fault else []
            raise misused("reference", f"cannot apply to {column.name!r}: {fault}", *fixes)
        if column.name in found:
            raise misused("reference", f"names {column.name!r} twice.")
        cells = read_values([label], ColumnSpec(column.name, "category", column.spelling))
        assert isinstance(cells, Words)
        found[column.name] = cells.values[0] if cells.codes[0] >= 0 else str(label)
        if column.levels and len(column.levels) == column.distinct <= MANY_LEVELS:
            tally = Tally(column.levels)
            if column.missing:
                tally[None] = column.missing
            Category.of_tally(column.name, tally, table.rows, 0).compared_with(found[column.name])
    return found


def _cannot_have_reference(
    column: ColumnProfile, features: Sequence[ColumnProfile], intercept: bool
) -> str | None:
    if column not in features:
        return "it is not one of the features."
    if column.type != "category":
        return f"it is a {column.type}, with no levels. {_MAKE_CATEGORY}."
    if not intercept and column == next(each for each in features if each.type == "category"):
        return "with no intercept, every level of the first category has a term of its own."
    return None
