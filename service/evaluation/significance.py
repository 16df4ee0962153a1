"""From stored estimates and errors to p-values and intervals: terms, columns and their effects."""

from collections.abc import Iterator
from typing import Any

from scipy import special

from service.model.model import Model

TEST_FIELDS = ("std_error", "statistic", "p_value", "ci_low", "ci_high")
NOT_STORED = "This model holds no joint tests. Train it again to get them."


def significance(
    estimate: float, error: float | None, freedom: float | None, level: float
) -> dict[str, float | None]:
    if not error:
        return dict.fromkeys(TEST_FIELDS) | {"std_error": error}
    statistic, tail = estimate / error, (1 - level) / 2
    if freedom is None:
        beyond, reach = special.ndtr(-abs(statistic)), -float(special.ndtri(tail))
    else:
        beyond, reach = (
            special.stdtr(freedom, -abs(statistic)),
            -float(special.stdtrit(freedom, tail)),
        )
    values = (error, statistic, 2 * beyond, estimate - reach * error, estimate + reach * error)
    return dict(zip(TEST_FIELDS, map(float, values), strict=True))


def column_tests(model: Model) -> Iterator[dict[str, Any]]:
    """F where a term's test is t, and else χ²."""
    inference, untested = model.inference, dict.fromkeys(("terms", "statistic", "p_value"))
    if model.statistics is None:
        # Otherwise the summary's own reason says why.
        remark = {"reason": NOT_STORED} if inference.std_errors else {}
        yield from ({"column": c.name, **untested, **remark} for c in model.plan.columns)
        return
    for test in model.statistics.columns:
        row: dict[str, Any] = {"column": test.column, **untested, "terms": test.terms}
        if (statistic := test.chi_squared) is not None:
            if inference.degrees_of_freedom is None:
                beyond = special.chdtrc(test.terms, statistic)
            else:
                statistic /= test.terms
                beyond = special.fdtrc(test.terms, inference.degrees_of_freedom, statistic)
            row |= {"statistic": statistic, "p_value": float(beyond)}
        yield row | ({"reason": test.reason} if test.reason else {})


def marginal_effects(
    model: Model, level: float, prefix: str, only: int | None
) -> Iterator[dict[str, Any]]:
    """Of the terms whose names have the `prefix`; of three or more classes, for `only` that one."""
    if model.statistics is None:
        return
    plan, inference = model.plan, model.inference
    names = dict(zip(plan.shown_positions.tolist(), plan.names, strict=True))
    labels = (model.classes or ()) if model.theta.ndim == 2 else ()
    outputs = range(len(labels) or 1) if only is None or not labels else [only]
    for output in outputs:
        for effect in model.statistics.effects:
            if not (name := names[effect.position]).startswith(prefix):
                continue
            row: dict[str, Any] = {"class": labels[output]} if labels else {}
            row |= {"column": plan.owners[effect.position][0], "term": name}
            if effect.estimates:
                estimate, error = effect.estimates[output], effect.std_errors[output]
                test = significance(estimate, error, inference.degrees_of_freedom, level)
                yield row | {"estimate": estimate, **test}
            else:
                yield row | dict.fromkeys(("estimate", *TEST_FIELDS)) | {"reason": inference.reason}
