"""The options that cure a model that is too simple or too flexible: in words, and as data."""

from service.remedies import Remedy, moving, setting
from service.training.solution import OWN_STEPS, Solution

Cure = tuple[str, list[Remedy]]


def tightening(solution: Solution, degree: int) -> Cure:
    fixes = [moving("raise", "l2") if solution.penalty else setting("l2", "auto")]
    if degree > 1:
        fixes.append(Remedy(f"lower degree from {degree}", "degree", action="lower"))
    last = fixes[1] if degree > 1 else "use fewer features"
    return f"Try to add rows, {fixes[0]} or {last}.", fixes


def loosening(solution: Solution, needs_curves: bool, degree: int) -> Cure:
    if needs_curves:
        fix = Remedy(f"Try degree {degree + 1}", "degree", [degree + 1])
        return f"{fix}.", [fix]
    if not solution.converged and solution.outcome.overshooting and solution.learning_rate:
        fix = moving("lower", "learning_rate")
        return f"The descent keeps overshooting: {fix}, or {OWN_STEPS}.", [fix, OWN_STEPS]
    if not solution.converged:
        fix = moving("raise", "iterations")
        return f"The descent stopped early: {fix}, or {OWN_STEPS}.", [fix, OWN_STEPS]
    if solution.stopped_early:
        fix = moving("lower", "tolerance")
        return f"The descent stopped early: {fix}.", [fix]
    if solution.penalty:
        fix = Remedy("lower it", "l2" if solution.penalty.l2 else "l1", action="lower")
        return f"The penalty is too strong: {fix}, or set it to 'auto'.", [fix]
    if not solution.scaling.plan.intercept:
        fix = Remedy("Try it with an intercept", "intercept", [True])
        return f"{fix}.", [fix]
    return (
        "A few far values pull the fit away from the rest: look for outliers in the features.",
        [],
    )
