"""A model's answers for a chunk of rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from service.blocks import Floats
from service.descent.kmeans import Space
from service.errors import InvalidInputError, invalid_option, misused
from service.families import Label
from service.families.links import LOGIT
from service.features.encoder import Encoded, as_notices
from service.features.terms.term import Oddity
from service.model.explanation import Explanation, explain
from service.model.intervals import MAX_COVARIANCE_TERMS
from service.model.model import Model
from service.model.target import Target
from service.notices import Notice
from service.remedies import Remedy
from service.table import Chunk

# What a prediction has made of its rows: their encoding, oddities and offsets.
Piece = tuple[Encoded, Sequence[Oddity], Floats | None]
Observer = Callable[[Piece], None]


@dataclass(frozen=True)
class PredictOptions:
    threshold: float | None = None
    explain: bool = False
    interval: float | None = None
    strict: bool = False


@dataclass(slots=True)
class Prediction:
    """Arrays have a first axis of rows. Whatever was not asked for, or does not apply, is None."""

    predictions: Floats | list[Label]
    warnings: list[Notice]
    classes: Sequence[Label] | None = None
    probabilities: Floats | None = None
    threshold: float | None = None
    intervals: Floats | None = None
    explanation: Explanation | None = None
    # For clustering: to the nearest centre.
    distances: Floats | None = None

    @property
    def contributions(self) -> list[dict[str, Any]] | None:
        return self.explanation.by_row() if self.explanation else None

    def to_json(self) -> dict[str, Any]:
        reply: dict[str, Any] = {"predictions": self.predictions}
        if self.classes:
            reply |= {"classes": self.classes, "probabilities": self.probabilities}
        if self.threshold is not None:
            reply["threshold"] = self.threshold
        if self.intervals is not None:
            reply["intervals"] = self.intervals
        if self.distances is not None:
            reply["distances"] = self.distances
        if self.explanation:
            reply |= {"baseline": self.explanation.baseline, "contributions": self.contributions}
            reply |= {"words": self.explanation.words} if self.explanation.words else {}
        reply["warnings"] = self.warnings
        return reply


@np.errstate(over="ignore", invalid="ignore")
def predict(
    model: Model,
    chunk: Chunk,
    options: PredictOptions,
    first_row: int = 0,
    observe: Observer | None = None,
) -> Prediction:
    """`first_row` numbers the chunk's first row in its table. Refused rows are not observed."""
    _check(model, options)
    threshold = model.threshold_for(options.threshold)
    oddities: list[Oddity] = []
    encoded = model.encoder.encode(chunk, oddities)
    scores = encoded.scores(model.coefficients)
    _check_finite(model, encoded.dense, scores, first_row)
    offsets = model.exposure.offsets_to_predict(chunk, first_row) if model.exposure else None
    if offsets is not None:
        scores += offsets
    warnings = as_notices(oddities, first_row) if oddities else []
    if options.strict:
        _refuse(warnings)

    if target := model.target:
        predictions, probabilities = target.family.predict(scores, target.classes, threshold)
        if probabilities is None and not target.family.is_least_squares:
            _check_finite(model, encoded.dense, np.asarray(predictions), first_row)
        elif model.nonnegative:
            warnings += _negative(target, np.asarray(predictions), first_row)
        prediction = Prediction(predictions, warnings, model.classes, probabilities, threshold)
    else:
        space, nearest = Space(model.metric), scores.argmax(axis=0)
        squared = space.squared_distances(
            encoded.design, model.centres, model.coefficients, nearest
        )
        _check_finite(model, encoded.dense, squared, first_row)
        prediction = Prediction(nearest.tolist(), warnings, distances=np.sqrt(squared))
    if options.interval is not None and model.scatter:
        prediction.intervals = model.scatter.intervals(
            encoded.design, np.asarray(prediction.predictions), options.interval, model.nonnegative
        )
        _check_finite(model, encoded.dense, prediction.intervals.T, first_row)
    elif options.interval is not None and (variance := model.probability_variance):
        prediction.intervals = variance.intervals(encoded.design, scores, options.interval)
        ends = prediction.intervals.reshape(chunk.rows, -1).T
        _check_finite(model, encoded.dense, ends, first_row)
    if options.explain:
        prediction.explanation = explain(model, encoded.design, offsets)
    if observe:
        observe((encoded, oddities, offsets))
    return prediction


def _check(model: Model, options: PredictOptions) -> None:
    if options.explain and model.clusters:
        raise misused("explain", "does not apply to clustering. See the model's clusters.")
    if options.interval is not None and not (model.scatter or model.probability_variance):
        if model.target is None:
            raise misused("interval", "does not apply to clustering. Leave it out.")
        raise invalid_option(_why_no_interval(model, model.target))


def _why_no_interval(model: Model, target: Target) -> str:
    family, need = target.family, "An interval on a probability needs"
    if family.link is not LOGIT:
        more = (
            "than it has terms" if family.is_least_squares else "(30 held out, or 10 for each term)"
        )
        return f"An interval needs a model trained on more rows {more}."
    if (entries := model.plan.size * max(family.outputs - 1, 1)) > MAX_COVARIANCE_TERMS:
        limit = f"at most {MAX_COVARIANCE_TERMS} terms over all classes"
        return f"{need} {limit}, and this model has {entries:,}."
    if not model.fit.converged:
        return f"{need} a fit that has reached its optimum, and this one has not."
    cause = "Train it again, on at least two clusters if its errors are clustered."
    return f"{need} θ's covariance, which this model does not hold. {cause}"


def _check_finite(model: Model, dense: Floats, results: Floats, first_row: int) -> None:
    # The sum is the quick test, though it can also overflow on its own.
    if (
        math.isfinite(np.add.reduce(results, axis=None))
        or (finite := np.isfinite(np.atleast_2d(results))).all()
    ):
        return
    row = int(finite.all(axis=0).argmin())
    numbers = model.plan.numbers
    sizes = np.abs(numbers.of_quantities(dense[:, row]))
    name = repr(numbers.inputs[sizes.argmax()]) if len(sizes) else "a coefficient"
    detail = f"Row {first_row + row}: {name} is so large that the prediction overflows."
    raise InvalidInputError("overflow", detail)


def _refuse(warnings: Sequence[Notice]) -> None:
    for warning in warnings:
        fault = warning.code.replace("_", " ")
        detail = f"Row {warning.rows[0]}, column {warning.columns[0]!r}: {fault}."
        fix = Remedy("leave strict out", "strict", action="remove")
        raise InvalidInputError(warning.code, f"{detail} Correct it, or {fix}.", [fix])


def _negative(target: Target, predictions: Floats, first_row: int) -> list[Notice]:
    # A prediction of 0 may round to just below it.
    rows = (predictions < -1e-9 * target.baseline[0]).nonzero()[0]
    if not len(rows):
        return []
    name = target.column.name
    detail = f"The prediction is below 0, which {name!r} never was in training."
    return [Notice("negative_prediction", detail, [name], (rows + first_row).tolist())]
