"""The requests and replies of /score, /scores and /compare."""

from marshmallow import Schema
from marshmallow.fields import Boolean, Float, Integer, List, Nested, Raw, String
from marshmallow.validate import Range

from service.api.schemas.fields import Flag, Number, about, text
from service.api.schemas.replies import ALWAYS, OR_NULL, Reply, Resource
from service.api.schemas.requests import probability
from service.api.schemas.typed import Typed, field_of
from service.model import reports
from service.notices import Notice

AS_TRAINED = "Default: as in training, if the dataset has that column. Null means none."


class LabelledRows(Schema):
    dataset = text("The id of a dataset with the features and the target.", required=True)
    weights = text(f"A column of weights. {AS_TRAINED}", allow_none=True)
    counts = text(f"A column of how many rows each row stands for. {AS_TRAINED}", allow_none=True)


class ScoringRequest(LabelledRows):
    threshold = probability("Default: the alias's, or else the model's.")
    by = text("A column whose segments are each measured too.")
    save = Flag(metadata=about("Whether to keep the score. Default: true."))


class ComparisonRequest(LabelledRows):
    against = text("The other model's ref.", required=True)
    level = Number(
        validate=Range(0, 1, min_inclusive=False, max_inclusive=False),
        metadata=about("The interval's confidence level. Default: 0.95."),
    )


class Measured(Reply):
    model = String(**ALWAYS)
    dataset = String(**ALWAYS)
    weights = String(**OR_NULL)
    counts = String(**OR_NULL)
    warnings = Typed(list[Notice])


class CalibrationCurve(Reply):
    predicted = List(Float(allow_none=True), **ALWAYS)
    observed = List(Float(allow_none=True), **ALWAYS)
    rows = List(Float(allow_none=True), **ALWAYS, metadata=about("Each group's total weight."))


class ScoreFigures(Measured):
    name = String(**OR_NULL)
    version = Integer(**OR_NULL)
    metrics = Typed(reports.Measurement)
    calibration = Nested(CalibrationCurve, **ALWAYS)
    threshold = Float()


class Segment(Reply):
    """With the same figures as `metrics`."""

    value = Raw(**OR_NULL, metadata={"type": ["string", "number", "boolean"]})
    rows = Integer(**ALWAYS)
    low = Float(metadata=about("Of a range of numbers."))
    high = Float()
    other = Boolean(metadata=about("Set where the rarer values are taken together."))


class Scoring(ScoreFigures):
    id = String(**OR_NULL, metadata=about("The kept score's; null if it was not kept."))
    thresholds = field_of(reports.Curves, "thresholds", required=False)
    by = String()
    segments = List(Nested(Segment))


class KeptScore(Resource, ScoreFigures):
    pass


class Comparison(Measured):
    against = String(**ALWAYS)
    better = String(**OR_NULL, metadata=about("A model's id, or null if the interval holds 0."))
    difference = Float(**ALWAYS, metadata=about("This model's mean loss less the other's."))
    ci_low = Float(**ALWAYS)
    ci_high = Float(**ALWAYS)
    confidence = Float(**ALWAYS)
    std_error = Float(**ALWAYS)
    loss = String(**ALWAYS, metadata=about("The loss that both were judged by."))
    model_loss = Float(**ALWAYS)
    against_loss = Float(**ALWAYS)
    rows = Integer(**ALWAYS)
