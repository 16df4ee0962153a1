"""The form that tries one prediction, its answer, and the curl line that asks the same."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from werkzeug.datastructures import MultiDict

from service.actions import predictions
from service.actions.predictions import ServedModel
from service.api import validation
from service.api.schemas.requests import PredictionOptions
from service.families import Label
from service.features.terms.category import Category
from service.features.terms.quantity import Quantity
from service.model import Prediction, PredictOptions
from service.pages.rendering import filled
from service.table import ColumnSpec, ColumnType
from service.table.cells.dates import spell_date

OPTIONS = PredictionOptions()
INTERVAL = 0.95
MAX_SUGGESTIONS = 200
MAX_BARS = 6


@dataclass(frozen=True)
class Field:
    """`key` goes by position, so that no column's name can clash with another of the form's."""

    key: str
    name: str
    type: ColumnType
    usual: str = ""
    suggestions: Sequence[str] = ()


@dataclass(frozen=True)
class Answer:
    prediction: Prediction
    chances: Sequence[tuple[Label, float]]
    # The interval of each of those.
    ranges: Mapping[Label, Sequence[float]]
    # The columns that moved the score most, and the class whose score that is.
    pulls: Sequence[tuple[str, float]]
    towards: Label | None
    # Precision and recall at the nearest threshold that was measured.
    rates: Mapping[str, float] | None
    curl: str


@dataclass(frozen=True)
class Trial:
    """Only an `informed` user is told of the training data: usual values, levels and metrics."""

    served: ServedModel
    informed: bool

    @property
    def fields(self) -> list[Field]:
        plan = self.served.model.plan
        quantities = {q.column: q for q in plan.numbers.quantities if self.informed}
        factors = {f.column: f for f, _ in plan.spans_of(Category) if self.informed}
        fields = [
            _field(f"cell-{place}", column, quantities.get(column.name), factors.get(column.name))
            for place, column in enumerate(plan.columns)
        ]
        exposures = self.served.model.wanted[len(fields) :]
        return fields + [Field("exposure", each.name, "number", usual="1") for each in exposures]

    def answer(self, form: MultiDict[str, str], service_url: str) -> Answer:
        model = self.served.model
        row = {field.name: _cell(form.get(field.key, ""), field.type) for field in self.fields}
        asked = validation.load_text(OPTIONS, filled(form, ["threshold"]))
        asked |= {"interval": INTERVAL} if model.scatter or model.probability_variance else {}
        options = PredictOptions(**asked, explain=not model.clusters)
        prediction = predictions.predict_table(self.served, [row], options).prediction
        curl = curl_line(f"{service_url}/v1/models/{self._ref}/predict", {"rows": [row], **asked})
        rates = self._rates(prediction.threshold)
        return Answer(
            prediction, _chances(prediction), _ranges(prediction), *_pulls(prediction), rates, curl
        )

    @property
    def _ref(self) -> str:
        return f"{self.served.name}@{self.served.version}" if self.served.name else self.served.id

    def _rates(self, threshold: float | None) -> Mapping[str, float] | None:
        curves = self.served.model.curves
        if not (self.informed and curves and threshold is not None):
            return None
        return dict(min(curves["thresholds"], key=lambda row: abs(row["threshold"] - threshold)))


def curl_line(url: str, body: Mapping[str, Any]) -> str:
    request = shlex.join([url, "-d", orjson.dumps(body).decode()])
    return f'curl -H "Authorization: Bearer $THETA_API_KEY" {request}'


def _field(
    key: str, column: ColumnSpec, quantity: Quantity | None, factor: Category | None
) -> Field:
    usual, suggestions = "", factor.levels[:MAX_SUGGESTIONS] if factor else ()
    if factor and factor.levels:
        usual = factor.levels[int(np.argmax(factor.shares[: len(factor.levels)]))]
    elif quantity:
        usual = spell_date(quantity.mean // 1) if column.type == "date" else _rounded(quantity)
    return Field(key, column.name, column.type, usual, suggestions)


def _rounded(quantity: Quantity) -> str:
    """The mean: whole if the range's ends are, else to as many digits as its spread deserves."""
    whole = quantity.low % 1 == quantity.high % 1 == 0
    digits = 0 if whole else 1 - int(np.floor(np.log10(quantity.sd or 1e-6)))
    return f"{round(quantity.mean, digits) + 0.0:.15g}"


def _cell(text: str, type: ColumnType) -> object:
    """What is not plainly a number goes on as text, for the table reader to read or refuse."""
    if type == "number":
        with suppress(orjson.JSONDecodeError):
            if isinstance(number := orjson.loads(text), int | float):
                return number
    return text or None


def _chances(prediction: Prediction) -> list[tuple[Label, float]]:
    if prediction.classes is None or prediction.probabilities is None:
        return []
    chances = list(zip(prediction.classes, prediction.probabilities[0].tolist(), strict=True))
    if len(chances) == 2:
        return chances[1:]
    return sorted(chances, key=lambda chance: -chance[1])[:MAX_BARS]


def _ranges(prediction: Prediction) -> dict[Label, Sequence[float]]:
    if prediction.classes is None or prediction.intervals is None:
        return {}
    ends = np.atleast_2d(prediction.intervals[0]).tolist()
    return dict(zip(prediction.classes[-len(ends) :], ends, strict=True))


def _pulls(prediction: Prediction) -> tuple[list[tuple[str, float]], Label | None]:
    explanation, classes = prediction.explanation, prediction.classes
    if explanation is None:
        return [], None
    values, towards = explanation.values[0], classes[-1] if classes else None
    if classes and len(classes) > 2:
        towards = prediction.predictions[0]
        values = values[:, classes.index(towards)]
    pulls = list(zip(explanation.columns, values.tolist(), strict=True))
    pulls += [(f"“{word['word']}”", word["effect"]) for row in explanation.words for word in row]
    return sorted(pulls, key=lambda pull: -abs(pull[1]))[:MAX_BARS], towards
