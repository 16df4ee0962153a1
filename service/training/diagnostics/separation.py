"""Names the columns and levels that leave θ without a finite best value."""

from collections.abc import Iterator

import numpy as np

from service.blocks import Floats
from service.descent.loop import Stop
from service.descent.separation import splitting_columns
from service.features.plan import Plan
from service.notices import Notice, quoted
from service.training.one_sided import OneSided
from service.training.solution import ADD_PENALTY, Solution
from service.training.training_set import TrainingSet

# An entry with less than this share of a runaway direction takes no part in it.
SEPARATING_SHARE = 0.1
FREE_SHARE = 1e-4
MAX_NAMED_LEVELS = 8


def separating(data: TrainingSet, solution: Solution, levels: OneSided | None) -> list[str] | None:
    """The columns that separate; None if the fit shows no separation."""
    plan, has_run_away = data.plan, solution.outcome.stop is Stop.SEPARATED
    names = set(levels.columns if levels else ())
    if solution.held_back:
        shares = np.linalg.norm(solution.held_back.free, axis=1)
        return plan.in_order(names | {*_behind(plan, shares, FREE_SHARE)})
    # A descent at a fixed rate is too slow to show it, so single columns are looked at.
    is_too_slow = solution.learning_rate is not None and not solution.penalty and plan.intercept
    if data.target.classes and (names or has_run_away or is_too_slow):
        names.update(_splitting(data))
    if has_run_away and not names and (step := solution.outcome.last.step) is not None:
        return _behind(plan, np.abs(step), SEPARATING_SHARE)
    return plan.in_order(names) if names or has_run_away else None


def by_columns(data: TrainingSet, levels: OneSided | None) -> list[str] | None:
    """What `separating` finds of a penalised fit, which needs no fit at all."""
    if levels is None:
        return None
    return data.plan.in_order({*levels.columns, *(_splitting(data) if data.target.classes else ())})


def _splitting(data: TrainingSet) -> list[str]:
    splitting = splitting_columns(data.problem.source, len(data.target.classes))
    return data.plan.columns_behind(np.flatnonzero(splitting))


def notice(
    data: TrainingSet, solution: Solution, names: list[str], levels: OneSided | None
) -> Notice:
    penalty, held_back = solution.penalty, solution.held_back
    remedy = f"θ grows without limit as the descent goes on. {ADD_PENALTY}."
    if penalty:
        name, strength = ("l2", penalty.l2) if penalty.l2 else ("l1", penalty.l1)
        remedy = f"An {name} of {strength:g} keeps θ finite."
    elif held_back:
        remedy = "Only those terms were held back by a penalty, and have no standard errors."
    rows = f"{_rows(held_back.separated_rows)}" if held_back else "some rows"
    detail = f"The target of {rows} follows without error from {quoted(names) or 'the features'}"
    named = " ".join(_levels(data, levels)) + " " if levels else ""
    detail += f", so no unpenalised θ is best. {named}{remedy}"
    return Notice(
        "separation", detail, names, remedies=[] if penalty or held_back else [ADD_PENALTY]
    )


def _levels(data: TrainingSet, levels: OneSided) -> Iterator[str]:
    sizes, lacking = levels.counts.sum(axis=1), levels.lacking
    groups = sorted(levels.groups, key=lambda group: -sizes[group])
    for group in groups[:MAX_NAMED_LEVELS]:
        outcome = data.target.family.outcome_name(lacking[group].argmax(), data.target.classes)
        name = levels.indicators.names[group][:100]
        yield f"{name!r} has {_rows(sizes[group])}, and is never {outcome}."
    if len(groups) > MAX_NAMED_LEVELS:
        yield f"So it is with {len(groups) - MAX_NAMED_LEVELS:,} more."


def _rows(count: float) -> str:
    return "1 row" if count == 1 else f"{count:,.0f} rows"


def _behind(plan: Plan, sizes: Floats, least_share: float) -> list[str]:
    sizes = sizes.reshape(-1, plan.size).max(axis=0)
    sizes[: int(plan.intercept)] = 0
    return plan.columns_behind(plan.positions[sizes >= least_share * sizes.max()])
