"""Whether a model is suspect, too simple, too flexible, weak or good, and what to try next."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from service.families import Evaluation
from service.families.metrics.regression import RegressionMetrics
from service.notices import Notice, quoted
from service.remedies import Remedy
from service.training.diagnostics import cures
from service.training.diagnostics.events import event_share
from service.training.diagnostics.flexibility import gain_from_curves
from service.training.diagnostics.forward import Forward
from service.training.diagnostics.log_link import Finding, better_family
from service.training.diagnostics.shape_trial import gain_from_shapes
from service.training.options import Options
from service.training.solution import Solution
from service.training.splits.together import COPIED_ROWS
from service.training.validation.validator import Validator

# Overfit: the cost on new rows is this many times that on the training rows.
OVERFIT_RATIO = 1.3
# Underfit: a more flexible model saves this share of the cost.
UNDERFIT_GAIN = 0.1
MUCH_LESS = 0.7
# Differences in cost, as shares of what a guess costs.
CLEAR_GAP, NOTICEABLE_GAP = 0.05, 0.002
LITTLE_SKILL, USEFUL_AUC = 0.02, 0.6
# Most of the deviance of rare events is luck. A gain counts from this share, if it is also this
# many times the dispersion, and so beyond chance.
LITTLE_SKILL_IF_RARE, BEYOND_CHANCE = 0.005, 4

MISSES_A_PATTERN = "The model misses a pattern in its own training rows (high bias)."
HOLDS_UP = "The model does about as well on held-out rows as on its training rows."
WORSE_ON_NEW_ROWS = (
    "The model is clearly worse on new rows than on those it learned from (high variance)."
)
SAYS_LITTLE = (
    "The model is neither too simple nor too flexible, but it is hardly better than a "
    "guess: these columns say little about the target. Look for ones that say more."
)
IS_GOOD = (
    "The model does about as well on held-out rows as on its training rows, and a more "
    "flexible one is not clearly better. To improve on it, add columns that say something new."
)
DOUBTS = {
    "leakage": "the target follows almost exactly from {}",
    "outlier": "far values or stand-ins for missing ones sway the fit, in {}",
    COPIED_ROWS: "many rows are copies of others",
}


def diagnose(
    validator: Validator,
    solution: Solution,
    trained: Evaluation,
    held_out: Evaluation,
    latest: Forward | None,
    warnings: Sequence[Notice],
    shapes: Callable[[], float],
) -> dict[str, Any]:
    verdict, advice, fixes = _verdict(validator, solution, trained, held_out)
    better: dict[str, Any] | None = None
    if found := better_family(validator, solution, trained):
        rest = "" if verdict in ("good", "weak") else f" If you keep this family: {advice}"
        fix = Remedy(f'Train again with "family": "{found.family}"', "family", [found.family])
        verdict = "overfit" if verdict == "overfit" else "underfit"
        advice, fixes = f"{_of_family(found)} {fix}.{rest}", [fix, *fixes]
        better = {"options": {"family": found.family}, "gain": found.gain}
    gain = shapes()
    # A family is the simpler cure, so shapes must leave far less of the cost than it does.
    if 1 - gain < ((1 - found.gain) * MUCH_LESS if found else 1):
        better = {"options": {"shape": "auto"}, "gain": gain}
        fixes.append(Remedy('try "shape": "auto"', "shape", ["auto"]))
        cure = f"Curves and pairs cost {gain:.0%} less on held-out rows: {fixes[-1]}."
        if gain > UNDERFIT_GAIN and verdict != "overfit":
            verdict, advice = "underfit", advice if verdict == "underfit" else MISSES_A_PATTERN
        advice = f"{HOLDS_UP if verdict == 'good' else advice} {cure}"
    diagnosis = concluded(validator, verdict, advice, trained, held_out, latest, warnings)
    # A later cure may have taken the place of an earlier one.
    return diagnosis | {"better": better, "remedies": [f for f in fixes if f.phrase in advice]}


def shape_gain(
    validator: Validator, solution: Solution, trained: Evaluation, options: Options
) -> float:
    """Shapes are tried only where the job could take them as it stands."""
    is_open = options.allows_shapes and not options.has_shapes
    is_open &= trained.loss > 1e-12 * trained.baseline_loss
    return gain_from_shapes(validator, solution.coefficients) if is_open else 0.0


def of_shapes(
    validator: Validator, held_out: Evaluation, line: Mapping[str, Any], own: Mapping[str, Any]
) -> tuple[str, str]:
    """The verdict on a model with shapes, from its held-out metrics and those of a line."""
    figure = "rmse" if "rmse" in own else "log_loss"
    before, after = line[figure], own[figure]
    change = f"Its held-out {figure} is {after:,.6g}, against {before:,.6g} for a linear model."
    if _is_a_guess(validator, held_out):
        return (
            "weak",
            f"Even with shapes, the model is hardly better than a guess. {change}",
        )
    if after > (1 + CLEAR_GAP) * before:
        return "overfit", f"{change} Add rows, or ask for fewer shapes."
    return "good", f"{change} To improve on it, add rows, or columns that say something new."


def concluded(
    validator: Validator,
    verdict: str,
    advice: str,
    trained: Evaluation,
    held_out: Evaluation,
    latest: Forward | None,
    warnings: Sequence[Notice],
) -> dict[str, Any]:
    """A verdict on the fit, as the latest rows and the warnings leave it."""
    cost = {"train": trained.loss, "validation": held_out.loss, "baseline": held_out.baseline_loss}
    if latest:
        later = latest.evaluation
        cost["forward"] = later.loss
        worse = later.loss - held_out.loss > NOTICEABLE_GAP * held_out.baseline_loss
        # The mean of a few rows' losses strays this far by chance: two of its standard errors.
        ratio = max(OVERFIT_RATIO, 1 + 2 * math.sqrt(2 / later.rows / event_share(validator.data)))
        worse &= later.loss > ratio * held_out.loss > 0
        fails = worse and _is_a_guess(validator, later)
        if verdict == "good" and fails:
            verdict = "weak"
            advice = "The model fits the period that it saw, but hardly beats a guess beyond it."
        advice += f" {_of_later_rows(latest, held_out, worse)}"
    if doubts := "; ".join(_doubts(warnings)):
        otherwise = "" if verdict == "good" and not latest else f" Apart from that: {advice}"
        verdict = "suspect"
        advice = f"Do not rely on this model yet: {doubts}. Its warnings say what to do.{otherwise}"
    return {"verdict": verdict, "advice": advice, "better": None, "cost": cost}


def _of_family(found: Finding) -> str:
    return (
        "The columns seem to multiply the target, and not to add to it: with a log link, the "
        f"{found.measure} is {found.gain:.0%} lower on held-out rows, and no prediction is "
        "negative."
    )


def _doubts(warnings: Sequence[Notice]) -> Iterator[str]:
    for code, words in DOUBTS.items():
        if found := [warning for warning in warnings if warning.code == code]:
            yield words.format(quoted(name for warning in found for name in warning.columns))


def _of_later_rows(latest: Forward, held_out: Evaluation, worse: bool) -> str:
    rows = f"On the latest rows by {latest.column!r}, after training on the earlier ones,"
    if not worse:
        return f"{rows} it does not do clearly worse (metrics.forward)."
    return (
        f"{rows} its cost is {latest.evaluation.loss / held_out.loss:,.1f} times as high. For rows "
        "still to come, expect the figures in metrics.forward, and retrain often."
    )


def _is_a_guess(validator: Validator, tested: Evaluation) -> bool:
    # Weighted classes make the probabilities poor on purpose, however well the rows are ranked.
    if validator.data.class_factors is not None and (tested.auc or 0) > USEFUL_AUC:
        return False
    if isinstance(tested, RegressionMetrics) and event_share(validator.data) < 1:
        saved = tested.baseline_loss - tested.loss
        is_real = 2 * saved * tested.rows > BEYOND_CHANCE * tested.pearson
        return not (is_real and saved > LITTLE_SKILL_IF_RARE * tested.baseline_loss)
    return tested.loss >= (1 - LITTLE_SKILL) * tested.baseline_loss


def _verdict(
    validator: Validator, solution: Solution, trained: Evaluation, held_out: Evaluation
) -> tuple[str, str, list[Remedy]]:
    baseline, degree = trained.baseline_loss, validator.data.plan.degree
    gap = held_out.loss - trained.loss
    overfit = held_out.loss > OVERFIT_RATIO * trained.loss and gap > CLEAR_GAP * baseline > 0
    if trained.loss > NOTICEABLE_GAP * baseline > 0:
        gain = gain_from_curves(validator.data, solution)
        # Refitting a penalised model's own scores gains a little even where the penalty is right.
        least = NOTICEABLE_GAP if gain.needs_curves else math.inf if overfit else CLEAR_GAP
        if gain.share > UNDERFIT_GAIN and gain.share * trained.loss > least * baseline:
            cure, fixes = cures.loosening(solution, gain.needs_curves, degree)
            advice = (
                "The model misses a pattern in its own training rows (high bias): a more flexible "
                f"one has a {gain.share:.0%} lower cost on rows that it has not seen. {cure}"
            )
            return "underfit", advice, fixes
    if overfit:
        cure, fixes = cures.tightening(solution, degree)
        return "overfit", f"{WORSE_ON_NEW_ROWS} {cure}", fixes
    if _is_a_guess(validator, held_out):
        return "weak", SAYS_LITTLE, []
    return "good", IS_GOOD, []
