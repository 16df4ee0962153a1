"""A job's options held against a dataset: which column does what. It reads no rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from service.errors import InvalidInputError, invalid_option
from service.families import Task
from service.families.multinomial import MAX_CLASSES
from service.model.denominator import Denominator
from service.model.rows import Weighting
from service.model.target import check_positive, without_blanks
from service.notices import Notice, quoted
from service.remedies import Remedy, setting
from service.table import ColumnProfile, ColumnSpec, Description
from service.table.cells.values import read_values
from service.training import checks, family_choice
from service.training.class_codes import class_code_notices
from service.training.feature_choice import choose_features, positions_of, reference_levels
from service.training.options import Options
from service.training.wishes import wishes_of

WEIGHING = ("weights", "counts")


@dataclass(frozen=True)
class ColumnRoles:
    task: Task
    target: ColumnProfile | None
    features: Sequence[ColumnProfile]
    weighting: Weighting
    # The column by which validation keeps rows together or in order.
    splitter: ColumnProfile | None
    notices: Sequence[Notice]
    denominator: Denominator | None = None
    # The column by which standard errors are clustered.
    cluster: ColumnProfile | None = None
    # Whether there is an exposure, and it is above 0 in every row.
    is_always_exposed: bool = False
    references: Mapping[str, str] = field(default_factory=dict)

    @property
    def wanted(self) -> list[ColumnSpec]:
        profiles = [*self.features, self.target, self.splitter, self.cluster]
        columns = map(want, filter(None, profiles))
        weighing = [ColumnSpec(name, "number") for name in self.weighting.names]
        weighing += [self.denominator.column] if self.denominator else []
        return list({column.name: column for column in (*weighing, *columns)}.values())


def check(
    options: Options, description: Description, validation: Description | None = None
) -> None:
    """Raises for whatever is wrong with a job that can be known before it runs."""
    roles = assign_roles(options, description)
    if validation and roles.target:
        per = roles.denominator and roles.denominator.column
        positions_of([c.name for c in (roles.target, *roles.features, per) if c], validation)


def assign_roles(options: Options, description: Description) -> ColumnRoles:
    options.check_combinations()
    table = _retyped(description, options)
    target = None if options.task == "clustering" else _target(options, table)
    task = _task(options, target, table.rows) if target else "clustering"
    weighting = Weighting(*(_weighing(role, options, table, target) for role in WEIGHING))
    if weighting.weights and weighting.weights == weighting.counts:
        raise invalid_option(f"Give {weighting.counts!r} as weights or as counts, not both.")
    splitter = _splitter(options, table, target)
    per = _denominator(options, table, target, weighting)
    cluster = _cluster(options, table, target)

    group = splitter if "group" in options.split else None
    taken = {c.name for c in (group, cluster, per and per.column) if c} | {*weighting.names}
    features, notices = choose_features(options, table, target, taken)
    notices += class_code_notices(target, options, table.rows)
    if target and target.distinct == 1:
        detail = f"The target {target.name!r} has one value, so there is nothing to learn."
        notices.append(Notice("constant", detail, [target.name]))
    checks.check_degree(options.degree, features)
    wishes_of(options, features, target.distinct if target and task != "regression" else 0)
    checks.check_start(options, features, target.distinct if target and task != "regression" else 0)
    if weighting.counts is None:
        checks.check_folds(options, table.rows)
    if target is None:
        checks.check_clusters(options.clusters, features, table.rows)
    exposure = table.find(options.exposure) if options.exposure else None
    is_always_exposed = bool(exposure and exposure.min and not exposure.missing)
    references = reference_levels(options, table, features)
    return ColumnRoles(
        task,
        target,
        features,
        weighting,
        splitter,
        notices,
        per,
        cluster,
        is_always_exposed,
        references,
    )


def want(column: ColumnProfile) -> ColumnSpec:
    return ColumnSpec(column.name, column.type, column.spelling)


def _retyped(description: Description, options: Options) -> Description:
    columns, types = list(description.columns), options.types or {}
    for position, kind in zip(positions_of(list(types), description), types.values(), strict=True):
        column = columns[position]
        levels = list(column.levels or ())
        read_values(levels, replace(want(column), type=kind), lambda _: "one of its rows")
        if column.type == "date" != kind and not column.spelling.dates:
            # An order marks the levels as dates, which a request may spell in any way.
            column = replace(column, spelling=replace(column.spelling, dates="ymd"))
        # Giving a column a type says that it is meant as a feature.
        columns[position] = replace(column, type=kind, identifier=False, sd=None)
    return replace(description, columns=columns)


def _target(options: Options, table: Description) -> ColumnProfile:
    if options.target is None:
        names = quoted(column.name for column in table.columns)
        fix = setting("task", "clustering")
        raise invalid_option(f"Give a target, one of the columns {names}; or {fix}.", fix)
    return without_blanks(table.find(options.target))


def _task(options: Options, target: ColumnProfile, rows: int) -> Task:
    name, numeric = repr(target.name), target.type == "number"
    if target.missing == rows:
        raise InvalidInputError("no_rows", f"The target {name} is missing in every row.")
    if target.type == "date":
        raise invalid_option(
            f"The target {name} holds dates. Predict a number, such as a count of days."
        )
    usual: Task = "regression" if numeric and target.distinct != 2 else "classification"
    task = family_choice.implied_task(options) or usual
    if task == "classification":
        family_choice.check_classes(options, target)
    if task == "regression":
        family_choice.check_profile(options, target)
    elif target.distinct < 2:
        raise InvalidInputError("one_class", f"The target {name} has one value: nothing to learn.")
    elif target.distinct > MAX_CLASSES:
        fix = Remedy("Use task 'regression'", "task", ["regression"])
        remedy = f"{fix}." if numeric else "Group them, or choose another target."
        detail = f"The target {name} has more values than the {MAX_CLASSES} classes allowed."
        raise InvalidInputError("too_many_classes", f"{detail} {remedy}", [fix] if numeric else [])
    elif target.distinct > 2:
        options.refuse(["positive", "threshold"], f"{name}, which has {target.distinct} classes")
    elif options.positive is not None:
        check_positive(options.positive, target)
    options.check_task(task)
    return task


def _weighing(
    role: str, options: Options, table: Description, target: ColumnProfile | None
) -> str | None:
    if (name := getattr(options, role)) is None:
        return None
    column = table.find(name)
    negative = isinstance(column.min, int | float) and column.min < 0
    if target and column.name == target.name:
        raise invalid_option(f"The target {column.name!r} cannot also be the {role}.")
    if column.type != "number" or column.missing or negative:
        raise invalid_option(f"The {role} {column.name!r} need a number of 0 or more in every row.")
    if column.max == 0:
        raise invalid_option(f"The {role} {column.name!r} are all 0, so no row would count.")
    return column.name


def _denominator(
    options: Options, table: Description, target: ColumnProfile | None, weighting: Weighting
) -> Denominator | None:
    if (name := options.exposure or options.trials) is None or target is None:
        return None
    column = table.find(name)
    per = Denominator("exposure" if options.exposure else "trials", want(column))
    if column.name in (target.name, *weighting.names):
        raise invalid_option(
            f"The {per.role} {name!r} cannot also be the target, weights or counts."
        )
    if column.type != "number":
        raise invalid_option(f"The {per.role} {name!r} must hold numbers, not a {column.type}.")
    if isinstance(column.min, int | float) and column.min < 0:
        raise invalid_option(
            f"The {per.role} {name!r} cannot be negative, but holds {column.min:g}."
        )
    return per


def _cluster(
    options: Options, table: Description, target: ColumnProfile | None
) -> ColumnProfile | None:
    column = table.find(options.cluster) if options.cluster else None
    if column and target and options.errors and column.name == target.name:
        raise invalid_option(f"Errors cannot be clustered by the target {column.name!r}.")
    if column and options.errors and column.distinct < 2:
        detail = f"Errors need at least two clusters, and {column.name!r} has {column.distinct}."
        fix = setting("errors", "robust")
        raise invalid_option(f"{detail} Choose another column, or {fix}.", fix)
    return column


def _splitter(
    options: Options, table: Description, target: ColumnProfile | None
) -> ColumnProfile | None:
    name = options.split.get("group", options.split.get("order"))
    if name is None:
        return None
    column = table.find(name)
    if target and column.name == target.name:
        raise invalid_option(f"Validation cannot split rows by the target {column.name!r}.")
    if "order" in options.split and column.type not in ("number", "date"):
        raise invalid_option(
            f"Validation's order needs numbers or dates, and {name!r} has neither."
        )
    return column
