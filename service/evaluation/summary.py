"""A model's coefficients with their statistics, or its clusters."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.blocks import Floats
from service.errors import InvalidInputError
from service.evaluation.effects import shape_rows
from service.evaluation.significance import column_tests, marginal_effects, significance
from service.model.model import Model
from service.notices import quoted
from service.table.cells.values import spell_value

CONFIDENCE = 0.95
TELLING_WORDS = 20
LIKELIHOOD_FIELDS = ("deviance", "null_deviance", "log_likelihood", "aic", "bic")
EXACT = "The fit is exact: there is no noise."
# A page ends at whichever comes first.
MAX_TERMS = 20_000
MAX_NAME_CHARACTERS = 2**22


@dataclass(frozen=True)
class Selection:
    """Which terms to show: a model may have millions. `level` is that of their intervals."""

    label: str | None = None
    term: str = ""
    offset: int = 0
    limit: int = MAX_TERMS
    level: float = CONFIDENCE


FIRST_PAGE = Selection()


def summary(model: Model, selection: Selection = FIRST_PAGE) -> dict[str, Any]:
    target = model.target.column.name if model.target else None
    heading = {"task": model.task, "target": target, "rows": model.fit.rows}
    if model.target is None:
        assert model.clusters is not None
        groups = {"clusters": model.clusters.descriptions, "evidence": model.clusters.evidence}
        return {**heading, **groups, **model.metrics["train"]}
    shown = _shown(model, selection)
    inference, classes = model.inference, model.classes
    family, trained = model.target.family, model.metrics["train"]
    headline = "r2" if family.is_least_squares else "deviance_explained"
    is_usually_t = family.has_dispersion and not inference.std_errors
    terms = _terms(model, shown[selection.offset :], selection.level)
    only = None if selection.label is None else _output_of(model, selection.label) + 1
    return heading | {
        "family": family.name,
        **({"reference_class": classes[0]} if classes else {headline: trained.get(headline)}),
        "dispersion": model.dispersion,
        **_errors(model),
        "test": "t" if inference.degrees_of_freedom or is_usually_t else "z",
        "degrees_of_freedom": inference.degrees_of_freedom,
        "confidence": selection.level,
        "terms": list(islice(terms, selection.limit)),
        "total_terms": len(shown),
        **({"shapes": list(shape_rows(model))} if model.grids else {}),
        "columns": list(column_tests(model)),
        "marginal_effects": list(marginal_effects(model, selection.level, selection.term, only)),
        "marginal_effect_rows": model.statistics.effect_rows if model.statistics else 0,
        **({"words": _words(model)} if model.plan.has_text else {}),
        **dict.fromkeys(LIKELIHOOD_FIELDS),
        **inference.figures,
        "reason": inference.reason,
    }


def _errors(model: Model) -> dict[str, Any]:
    if not (found := model.statistics):
        return {"errors": "classical" if model.inference.std_errors else None}
    if found.cluster is None:
        return {"errors": found.errors}
    return {"errors": {"cluster": found.cluster}, "cluster_count": found.cluster_count}


def _terms(model: Model, shown: NDArray[np.intp], level: float) -> Iterator[dict[str, Any]]:
    contrasts, inference, characters = _contrasts(model), model.inference, 0
    labels = (model.classes or ())[1:] if model.theta.ndim == 2 else ()
    for place in map(int, shown):
        output, index = divmod(place, len(model.terms))
        estimate = float(contrasts[output, index])
        error = inference.std_errors[place] if inference.std_errors else None
        row: dict[str, Any] = {"class": labels[output]} if labels else {}
        row |= {"term": model.terms[index], "estimate": estimate}
        row |= significance(estimate, error, inference.degrees_of_freedom, level)
        yield row | _remarks(model, row)
        characters += len(row["term"]) + len(str(row.get("class", "")))
        if characters > MAX_NAME_CHARACTERS:
            return


def _contrasts(model: Model) -> Floats:
    """With three or more classes, each later class's θ less the first's."""
    return model.theta[None] if model.theta.ndim == 1 else model.theta[1:] - model.theta[0]


def _shown(model: Model, selection: Selection) -> NDArray[np.intp]:
    """Places among the contrasts. Of the words only the most telling, unless asked for by name."""
    plan, contrasts = model.plan, _contrasts(model)
    shown = np.tile([name.startswith(selection.term) for name in model.terms], (len(contrasts), 1))
    if plan.has_text and not selection.term:
        worded = plan.is_word[plan.shown_positions]
        for marks, estimates in zip(shown, contrasts, strict=True):
            marks[worded] = False
            marks[np.argsort(-np.abs(estimates) * worded)[: min(TELLING_WORDS, worded.sum())]] = (
                True
            )
    if model.grids:
        shown[:, _is_shaped(model)[plan.shown_positions]] = False
    if selection.label is not None:
        shown[np.arange(len(shown)) != _output_of(model, selection.label)] = False
    return np.flatnonzero(shown)


def _is_shaped(model: Model) -> NDArray[np.bool_]:
    """By position: the points of curves and pairs, and the idle entries that they stand in for."""
    marks, is_idle = (
        np.zeros(model.plan.width, bool),
        np.count_nonzero(np.atleast_2d(model.coefficients), axis=0) == 0,
    )
    for piece in (piece for part in model.parts for piece in part.pieces if piece.grids):
        marks[piece.positions] = is_idle[piece.positions]
    for grid in model.grids:
        marks[grid.span] = True
    return marks


def _output_of(model: Model, label: str) -> int:
    labels = [each if isinstance(each, str) else spell_value(each) for each in model.classes or ()]
    if label not in labels[1:]:
        known = f"one of {quoted(labels[1:])}" if labels else "left out for a model with no classes"
        detail = f"'label' must be {known}. Only the classes after the reference have terms."
        raise InvalidInputError("invalid_option", detail)
    return labels.index(label, 1) - 1


def _words(model: Model) -> list[dict[str, Any]]:
    """For each text column, the words that speak most for each class, or for a high and a low y."""
    plan, coefficients = model.plan, model.coefficients
    sides = coefficients if coefficients.ndim == 2 else np.array([-coefficients, coefficients])
    return [
        {"column": text.label, "for": label, "words": plan.top_words(side, TELLING_WORDS, text)}
        for text, _ in plan.texts
        for label, side in zip(model.classes or ("low", "high"), sides, strict=True)
    ]


def _remarks(model: Model, row: dict[str, Any]) -> dict[str, Any]:
    remarks: dict[str, Any] = {}
    if ratio := model.target and model.target.family.link.ratio:
        fields = {ratio: "estimate", f"{ratio}_low": "ci_low", f"{ratio}_high": "ci_high"}
        remarks = {name: _exp(row[field]) for name, field in fields.items()}
    if row["p_value"] is None:
        remarks["reason"] = model.inference.reason if row["std_error"] is None else EXACT
    return remarks


def _exp(exponent: float | None) -> float | None:
    return math.exp(exponent) if exponent is not None and exponent < 700 else None
