"""The form that tries one prediction, its answer, and the curl line that asks the same."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
import orjson
from werkzeug.datastructures import MultiDict

from service.actions.predictions import ServedModel
from service.api import validation
from service.api.schemas.requests import PredictionOptions
from service.errors import InvalidInputError
from service.evaluation.effects import ranked
from service.families import Label
from service.features.terms.category import Category
from service.model import Model, Prediction, PredictOptions
from service.pages.rendering import typed
from service.pages.usual import usual_values
from service.table import ColumnType

OPTIONS = PredictionOptions()
INTERVAL = 0.95
MAX_UNFOLDED, LEADING_FIELDS = 10, 6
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
    curl: str


@dataclass(frozen=True)
class Trial:
    """Only an `informed` user is told of the training data: usual values, levels and metrics."""

    served: ServedModel
    informed: bool
    # `name@alias`, if the page was opened by one.
    alias: str | None = None

    @cached_property
    def fields(self) -> list[Field]:
        model = self.served.model
        usual = usual_values(model) if self.informed else {}
        levels = {f.column: f.levels for f, _ in model.plan.spans_of(Category) if self.informed}
        fields = [
            Field(f"cell-{at}", c.name, c.type, usual.get(c.name, ""), levels.get(c.name, ()))
            for at, c in enumerate(model.plan.columns)
        ]
        exposures = model.wanted[len(fields) :]
        return fields + [Field("exposure", each.name, "number", usual="1") for each in exposures]

    @property
    def groups(self) -> tuple[list[Field], list[Field]]:
        """The fields to show, and those to fold away. Only one that is filled in can be folded."""
        model, count = self.served.model, len(self.served.model.plan.columns)
        if count <= MAX_UNFOLDED or not self.informed:
            return self.fields, []
        named = {field.name: field for field in self.fields[:count]}
        leading = [named.pop(name) for name in _by_importance(model)[:LEADING_FIELDS]]
        return leading + self.fields[count:], list(named.values())

    @property
    def usual_threshold(self) -> str:
        return short_threshold(self.served.model.threshold or 0)

    def threshold(self, form: MultiDict[str, str]) -> float | None:
        """None for the model's own, which the form shows rounded."""
        text = form.get("threshold", "").strip()
        if text in ("", self.usual_threshold):
            return None
        asked = validation.load_text(OPTIONS, MultiDict({"threshold": typed(text)}))
        return float(asked["threshold"])

    def answer(self, form: MultiDict[str, str], service_url: str) -> Answer:
        model = self.served.model
        if form.get("model", self.served.id) != self.served.id:
            # Fields go by position, and the other version's columns may differ.
            detail = "This name now means another version of the model. Reload the page."
            raise InvalidInputError("model_changed", detail)
        row = {field.name: _cell(form.get(field.key, ""), field) for field in self.fields}
        threshold = self.threshold(form)
        asked: dict[str, Any] = {} if threshold is None else {"threshold": threshold}
        asked |= {"interval": INTERVAL} if model.scatter or model.probability_variance else {}
        options = PredictOptions(**asked, explain=not model.clusters)
        prediction = self.served.predict_uncounted([row], options)
        curl = curl_line(f"{service_url}/v1/models/{self._ref}/predict", {"rows": [row], **asked})
        return Answer(
            prediction, _chances(prediction), _ranges(prediction), *_pulls(prediction), curl
        )

    @property
    def _ref(self) -> str:
        served = self.served
        return self.alias or (f"{served.name}@{served.version}" if served.name else served.id)


def short_threshold(threshold: float) -> str:
    """Three digits of its distance from 0 or from 1, whichever is nearer."""
    if threshold <= 0.5:
        return f"{threshold:.3g}"
    return f"{1 - float(f'{1 - threshold:.3g}'):.12g}"


def curl_line(url: str, body: Mapping[str, Any]) -> str:
    request = shlex.join([url, "-d", orjson.dumps(body).decode()])
    return f'curl -H "Authorization: Bearer $THETA_API_KEY" {request}'


def _by_importance(model: Model) -> list[str]:
    """For clusters, the columns that best set one apart come first."""
    if model.clusters is None:
        names = [name for part, _ in ranked(model) for name in part.columns]
    else:
        owners = dict(zip(model.terms, model.plan.shown_positions.tolist(), strict=True))
        rounds = zip_longest(*(each["traits"] for each in model.clusters.descriptions))
        traits = (trait["term"] for traits in rounds for trait in traits if trait)
        names = [model.plan.owners[owners[term]][0] for term in traits if term in owners]
    return list(dict.fromkeys([*names, *(column.name for column in model.plan.columns)]))


def _cell(text: str, field: Field) -> object:
    """What is not plainly a number goes on as text, for the table reader to read or refuse."""
    if field.type == "number":
        text = typed(text)
        with suppress(orjson.JSONDecodeError):
            if isinstance(number := orjson.loads(text), int | float):
                return number
    return text.strip() or None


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
