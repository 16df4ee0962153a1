"""A model's coefficients with their statistics, or its clusters."""

import math
from typing import Any

import numpy as np
from scipy import special

from service.blocks import Floats
from service.model.model import Model

CONFIDENCE = 0.95
TELLING_WORDS = 20
TEST_FIELDS = ("std_error", "statistic", "p_value", "ci_low", "ci_high")
LIKELIHOOD_FIELDS = ("deviance", "null_deviance", "log_likelihood", "aic", "bic")
ODDS_FIELDS = {"odds_ratio": "estimate", "odds_ratio_low": "ci_low", "odds_ratio_high": "ci_high"}
EXACT = "The fit is exact: there is no noise."


def summary(model: Model) -> dict[str, Any]:
    described = model.describe()
    heading = {name: described[name] for name in ("task", "target", "rows")}
    if model.clusters:
        groups = {name: described[name] for name in ("clusters", "evidence")}
        return {**heading, **groups, **model.metrics["train"]}
    inference, classes = model.inference, model.classes
    return heading | {
        **({"reference_class": classes[0]} if classes else {"r2": model.metrics["train"]["r2"]}),
        "test": "z" if classes else "t",
        "degrees_of_freedom": inference.degrees_of_freedom,
        "confidence": CONFIDENCE,
        "terms": _terms(model),
        **({"words": _words(model)} if model.plan.words else {}),
        **dict.fromkeys(LIKELIHOOD_FIELDS),
        **inference.figures,
        "reason": inference.reason,
    }


def _terms(model: Model) -> list[dict[str, Any]]:
    """With three or more classes, each later class's θ less the first's."""
    theta, inference = model.theta, model.inference
    contrasts = theta[None] if theta.ndim == 1 else theta[1:] - theta[0]
    labels = [{}] if theta.ndim == 1 else [{"class": label} for label in (model.classes or ())[1:]]
    rows = []
    for output, estimates in enumerate(contrasts):
        for index in _shown(model, estimates):
            error = (
                inference.std_errors[output * len(estimates) + index]
                if inference.std_errors
                else None
            )
            row = labels[output] | {"term": model.terms[index], "estimate": float(estimates[index])}
            row |= _test(float(estimates[index]), error, inference.degrees_of_freedom)
            rows.append(row | _remarks(model, row))
    return rows


def _shown(model: Model, estimates: Floats) -> list[int]:
    """Every term, but of the words only the most telling."""
    plan = model.plan
    worded = np.array([plan.terms[i].position >= plan.vocabulary_starts[0] for i in plan.order])
    best = np.argsort(-np.abs(estimates) * worded)[: min(TELLING_WORDS, worded.sum())]
    return sorted({*np.flatnonzero(~worded).tolist(), *best.tolist()})


def _words(model: Model) -> list[dict[str, Any]]:
    """For each text column, the words that speak most for each class, or for a high and a low y."""
    coefficients = model.coefficients
    sides = coefficients if coefficients.ndim == 2 else np.array([-coefficients, coefficients])
    found = []
    for vocabulary, start in model.plan.vocabulary_spans:
        for label, side in zip(model.classes or ("low", "high"), sides, strict=True):
            pulls = side[start : start + len(vocabulary.words)]
            words = [
                vocabulary.words[i] for i in np.argsort(-pulls)[:TELLING_WORDS] if pulls[i] > 0
            ]
            found.append({"column": vocabulary.label, "for": label, "words": words})
    return found


def _test(estimate: float, error: float | None, freedom: float | None) -> dict[str, float | None]:
    if not error:
        return dict.fromkeys(TEST_FIELDS) | {"std_error": error}
    statistic, tail = estimate / error, (1 - CONFIDENCE) / 2
    if freedom is None:
        beyond, reach = special.ndtr(-abs(statistic)), -special.ndtri(tail)
    else:
        beyond, reach = special.stdtr(freedom, -abs(statistic)), -special.stdtrit(freedom, tail)
    values = (error, statistic, 2 * beyond, estimate - reach * error, estimate + reach * error)
    return dict(zip(TEST_FIELDS, map(float, values), strict=True))


def _remarks(model: Model, row: dict[str, Any]) -> dict[str, Any]:
    remarks: dict[str, Any] = {}
    if model.classes:
        remarks = {name: _exp(row[field]) for name, field in ODDS_FIELDS.items()}
    if row["p_value"] is None:
        remarks["reason"] = model.inference.reason if row["std_error"] is None else EXACT
    return remarks


def _exp(exponent: float | None) -> float | None:
    return math.exp(exponent) if exponent is not None and exponent < 700 else None
