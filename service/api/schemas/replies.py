"""The shapes of replies. They document and do not filter; a test holds real replies to them."""

from typing import Any, get_args

from marshmallow import INCLUDE, Schema
from marshmallow.fields import Boolean, DateTime, Dict, Float, Integer, List, Nested, Raw, String

from service import notices
from service.api.schemas.fields import Label, NumberOrRow, about, choice
from service.api.schemas.typed import Typed, field_of, schema_of
from service.families import Task
from service.model import model, reports
from service.model.clusters import Clusters
from service.model.uncertainty import Inference
from service.remedies import Remedy
from service.store.records import JobState
from service.table import ColumnType
from service.training.options import FamilyName

ALWAYS: dict[str, Any] = {"required": True}
OR_NULL: dict[str, Any] = {"required": True, "allow_none": True}


class Reply(Schema):
    class Meta:
        unknown = INCLUDE  # Clients must expect fields to be added.


def page_of(item: type[Schema]) -> type[Schema]:
    shape = {"items": List(Nested(item), **ALWAYS), "next": String(**OR_NULL)}
    return type(f"{item.__name__}Page", (Reply,), shape)


class Failure(Reply):
    code = String(**ALWAYS, metadata=about("Stable, for programs."))
    detail = String(**ALWAYS, metadata=about("The cause and the remedy, for people."))
    remedies = Typed(list[Remedy], required=False)


class Problem(Failure):
    title = String(**ALWAYS)
    status = Integer(**ALWAYS)


class Resource(Reply):
    id = String(**ALWAYS)
    created_at = DateTime(**ALWAYS)


class Column(Reply):
    name = String(**ALWAYS)
    type = choice(get_args(ColumnType), "How its cells are read.", **ALWAYS)
    missing = Integer(**ALWAYS)
    distinct = Integer(**ALWAYS)
    identifier = Boolean(**ALWAYS)
    min = Raw(metadata={"type": ["number", "string"]})
    max = Raw(metadata={"type": ["number", "string"]})
    mean = Raw(metadata={"type": ["number", "string"]})
    levels = Dict(values=Integer(), metadata=about("The commonest levels, with their counts."))


class Dataset(Resource):
    name = String(**OR_NULL)
    filename = String(**OR_NULL)
    rows = Integer(**ALWAYS)
    columns = List(Nested(Column), **ALWAYS)
    reading = Dict(**ALWAYS, metadata=about("How the file was read."))
    preview = List(List(Raw(allow_none=True)), **ALWAYS)
    warnings = Typed(list[notices.Notice])


class Progress(Reply):
    iteration = Integer(**ALWAYS)
    cost = Float(**OR_NULL)
    stage = choice(("fitting", "searching", "validating"), "A search is for a penalty or shapes.")
    steps = Integer(metadata={"description": "Of all the job's descents, a search's included."})


class Job(Resource):
    state = choice(get_args(JobState), "The last three are final.", **ALWAYS)
    dataset = String(**ALWAYS, metadata=about("The first of `datasets`."))
    datasets = List(String(), **ALWAYS)
    like = String(**OR_NULL, metadata=about("The id of the model whose options it took."))
    name = String(**OR_NULL)
    options = Dict(**ALWAYS)
    progress = Nested(Progress, **OR_NULL)
    model = String(**OR_NULL)
    version = Integer(**OR_NULL)
    error = Nested(Failure, **OR_NULL)
    attempts = Integer(**ALWAYS)
    started_at = DateTime(**OR_NULL)
    finished_at = DateTime(**OR_NULL)


class History(Reply):
    iteration = List(Integer(), **ALWAYS)
    cost = List(Float(), **ALWAYS)


Fit: Any = Schema.from_dict({key: field_of(model.Fit, key) for key in model.Fit.__struct_fields__})


class ListedModel(Resource, Fit):  # type: ignore[misc]
    name = String(**OR_NULL)
    version = Integer(**OR_NULL)
    dataset = String(**OR_NULL)
    datasets = List(String(), metadata=about("All that it learned from. `dataset` is the first."))
    job = String(**OR_NULL)
    task = Typed(Task)
    target = String(**OR_NULL)
    family = Typed(FamilyName | None, required=False)
    exposure = String(metadata=about("The column that multiplies the expected value."))
    trials = String(metadata=about("The column that the target counts successes out of."))
    dispersion = Float(metadata=about("The negative binomial's α, or Pearson's estimate."))
    features = List(String(), **ALWAYS)
    classes = List(Label(), **OR_NULL)
    threshold = field_of(model.Model, "threshold")
    degree = Integer(**ALWAYS)
    shape = choice(("linear", "auto"), "As the option.")
    curves = List(String(), metadata=about("The columns and cycles that have a curve."))
    pairs = List(List(String()), metadata=about("Those that act together."))
    evidence = field_of(Clusters, "evidence", required=False)
    metrics = Typed(reports.Metrics)
    warnings = Typed(list[notices.Notice])


class Model(ListedModel):
    options = Dict(**OR_NULL, metadata=about("The job's, where they differ from the defaults."))
    terms = List(String(), **ALWAYS)
    theta = List(NumberOrRow(), **ALWAYS, metadata=about("In the columns' units, by term."))
    clusters = field_of(Clusters, "descriptions", required=False)


class Term(Reply):
    term = String(**ALWAYS)
    estimate = Float(**OR_NULL)
    std_error = Float(**OR_NULL)
    statistic = Float(**OR_NULL)
    p_value = Float(**OR_NULL)
    ci_low = Float(**OR_NULL)
    ci_high = Float(**OR_NULL)
    odds_ratio = Float(allow_none=True, metadata=about("e to the estimate, under a logit link."))
    rate_ratio = Float(allow_none=True, metadata=about("e to the estimate, under a log link."))


class AverageEffect(Term):
    column = String(**ALWAYS)


class JointTest(Reply):
    column = String(**ALWAYS)
    terms = Integer(**OR_NULL, metadata=about("How many were tested together."))
    statistic = Float(**OR_NULL, metadata=about("F where the terms' test is t, else χ²."))
    p_value = Float(**OR_NULL)
    reason = String()


class ShapeRow(Reply):
    term = String(**ALWAYS)
    columns = List(String(), **ALWAYS)
    degrees_of_freedom = Float(**ALWAYS, metadata=about("Effective, after smoothing."))
    importance = Float(**ALWAYS)


class Summary(Reply):
    """The terms with the family's figures of the whole fit; or, for clustering, the clusters."""

    task = Typed(Task)
    target = String(**OR_NULL)
    rows = field_of(model.Fit, "rows")
    clusters = field_of(Clusters, "descriptions", required=False)
    evidence = field_of(Clusters, "evidence", required=False)
    degrees_of_freedom = field_of(Inference, "degrees_of_freedom", required=False)
    reason = field_of(Inference, "reason", required=False)
    family = String()
    dispersion = Float(allow_none=True)
    confidence = Float()
    errors = Raw(
        allow_none=True, metadata={"type": ["string", "object"], **about("As the option.")}
    )
    cluster_count = Integer()
    terms = List(Nested(Term))
    shapes = List(Nested(ShapeRow), metadata=about("A row for each curve and pair."))
    columns = List(Nested(JointTest))
    marginal_effects = List(Nested(AverageEffect))
    marginal_effect_rows = Integer(metadata=about("The rows that they are averaged over."))
    total_terms = Integer(metadata=about("On all pages together."))
    next = String(allow_none=True, metadata=about("The page with the terms after these."))


Diagnosis, Curves = schema_of(reports.Diagnosis), schema_of(reports.Curves)


class Predictions(Reply):
    model = String(**ALWAYS)
    predictions = List(Label(), **ALWAYS)
    classes = List(Label())
    probabilities = List(List(Float()), metadata=about("For each row, by class."))
    threshold = Float(allow_none=True)
    baseline = NumberOrRow(metadata=about("The score of the average training row."))
    contributions = List(Dict(values=NumberOrRow()), metadata=about("The largest first."))
    intervals = List(
        List(NumberOrRow()), metadata=about("Low and high; by class for three or more.")
    )
    distances = List(Float(), metadata=about("For clustering: to the nearest centre."))
    words = List(Raw(), metadata=about("With `explain` on text: each row's weightiest words."))
    kept = Dict(values=List(String(allow_none=True)))
    warnings = Typed(list[notices.Notice])


class Status(Reply):
    status = String(**ALWAYS)


TEXT = {"type": "string"}
FILE = {"type": "string", "format": "binary"}
