"""The family that a job names, and whether its target and its other options suit it."""

from msgspec import structs

from service.errors import InvalidInputError, invalid_option
from service.families import VALUE_FAMILIES, AnyValueFamily, Task
from service.families.proportion import Proportion
from service.remedies import Remedy
from service.table import ColumnProfile
from service.training.options import Options


def implied_task(options: Options) -> Task | None:
    if options.family is None:
        return options.task
    has_classes = options.family in ("binomial", "multinomial") and options.trials is None
    task: Task = "classification" if has_classes else "regression"
    if options.task not in (None, task):
        with_trials = " with trials" if options.trials else ""
        detail = f"The family {options.family!r}{with_trials} is for {task}, not {options.task}."
        fix = Remedy("Leave task out", "task", action="remove")
        raise invalid_option(f"{detail} {fix}.", fix)
    return task


def check_classes(options: Options, target: ColumnProfile) -> None:
    found = f"{target.name!r} has {target.distinct:,}"
    if options.family == "binomial" and target.distinct > 2:
        trials = Remedy("name the column of trials", "trials")
        fix = Remedy("use 'multinomial'", "family", ["multinomial"])
        raise invalid_option(
            f"The family 'binomial' needs two values, and {found}. If it counts successes, "
            f"{trials}. If they are classes, {fix}.",
            trials,
            fix,
        )
    if options.family == "multinomial" and target.distinct == 2:
        fix = Remedy("Use 'binomial'", "family", ["binomial"])
        raise invalid_option(
            f"The family 'multinomial' needs three or more values, and {found}. {fix}.", fix
        )


def value_family(options: Options) -> AnyValueFamily:
    if options.trials is not None:
        return Proportion()
    family = VALUE_FAMILIES[options.family or "gaussian"]()
    return family if options.power is None else structs.replace(family, power=options.power)


def check_profile(options: Options, target: ColumnProfile) -> None:
    if target.type != "number":
        found = f"{target.name!r} is a {target.type}"
        raise invalid_option(f"Regression needs a numeric target, but {found}.")
    # Where rows are left out, the fault may be in those, so the survey decides.
    is_whole = options.missing != "drop" and not (options.weights or options.counts)
    if is_whole and isinstance(target.min, int | float) and isinstance(target.max, int | float):
        check_values(value_family(options), target.name, target.min, target.max)


def check_values(family: AnyValueFamily, name: str, low: float, high: float) -> None:
    family.check_range(name, low)
    if high <= family.lowest:
        detail = f"The target {name!r} is 0 in every row, so there is nothing to learn."
        raise InvalidInputError("target_out_of_range", detail)
