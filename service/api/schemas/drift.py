"""The requests and replies of /drift, and of predictions for a stored dataset."""

import re
from datetime import UTC
from typing import Any

from marshmallow import Schema
from marshmallow.fields import AwareDateTime, Boolean, Float, Integer, List, Nested, String

from service.api.schemas.fields import about, text
from service.api.schemas.replies import ALWAYS, OR_NULL, Reply
from service.api.schemas.requests import PredictionOptions, PredictionQuery

# A query turns the + of an offset from UTC into a space.
_LOST_PLUS = re.compile(r"(?<=:\d\d) (?=\d\d:?\d\d$)|(?<=\.\d{3}) |(?<=\.\d{6}) ")
DATASET = "The id or name of a stored dataset with the model's features."


def _with_plus(value: Any) -> Any:
    return _LOST_PLUS.sub("+", value) if isinstance(value, str) else value


class DriftRequest(Schema):
    dataset = text(DATASET, required=True)


class DriftQuery(Schema):
    since = AwareDateTime(
        default_timezone=UTC,
        pre_load=_with_plus,
        error_messages={"invalid": "Give a date or a time, such as 2027-03-01T09:00:00Z."},
        metadata=about("Only the requests from this time's hour on. Default: all that are kept."),
    )


class DriftPlotQuery(DriftQuery):
    column = text("Default: the drifted column with the largest effect.")
    dataset = text(f"{DATASET} Default: the live requests.")


class StoredPredictionQuery(PredictionQuery):
    dataset = text(f"{DATASET} The request then has no body.")


class StoredPredictionRequest(PredictionOptions):
    dataset = text(DATASET, required=True)


class ThenAndNow(Reply):
    training = Float(**ALWAYS)
    now = Float(**ALWAYS)


class DriftBin(ThenAndNow):
    label = String(**ALWAYS)


class ColumnDrift(Reply):
    column = String(**ALWAYS)
    drifted = Boolean(**ALWAYS, metadata=about("Whether a shift is large and beyond chance."))
    effect = Float(**ALWAYS, metadata=about("How far its contribution to the score has moved."))
    distance = Float(**ALWAYS, metadata=about("Cohen's h of the share that moved most."))
    p_value = Float(**ALWAYS, metadata=about("Allowing for every share and column tested."))
    detail = String(**ALWAYS, metadata=about("What changed, for people."))
    missing = Nested(ThenAndNow, **ALWAYS)
    bins = List(Nested(DriftBin), **ALWAYS, metadata=about("Shares of the rows."))
    plot = String(**ALWAYS, metadata=about("A link to a picture of the bins."))


class PredictionDrift(Reply):
    mean = Nested(ThenAndNow, **OR_NULL)
    bins = List(Nested(DriftBin), **ALWAYS)


class Drift(Reply):
    model = String(**ALWAYS)
    dataset = String()
    since = String(metadata=about("For live requests: where the counts begin."))
    rows = Integer(**ALWAYS)
    training_rows = Integer(**ALWAYS, metadata=about("Those that the profile was made from."))
    drifted = Boolean(**ALWAYS, metadata=about("Whether any column has."))
    columns = List(Nested(ColumnDrift), **ALWAYS, metadata=about("The largest effect first."))
    predictions = Nested(PredictionDrift, **OR_NULL)
