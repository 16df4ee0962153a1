"""The options of each request. Only types and ranges are checked here, not what goes together."""

from dataclasses import fields as dataclass_fields
from typing import Any, get_args

from marshmallow import Schema, ValidationError, fields, validates_schema
from marshmallow.validate import Range

from service.actions.keys import SCOPES
from service.actions.models import is_name
from service.api.schemas.fields import (
    Either,
    Flag,
    Label,
    Number,
    NumberOrRow,
    about,
    choice,
    count,
    names,
    share,
    text,
)
from service.store.records import JobState
from service.table import ColumnType, ReadOptions

MAX_ITERATIONS = 10_000_000
MAX_WAIT_SECONDS = 3600
READING = frozenset(field.name for field in dataclass_fields(ReadOptions))


def check_name(name: str) -> None:
    if not is_name(name):
        raise ValidationError(
            "Use up to 64 ASCII letters, digits and ._- starting with a letter or a digit, "
            "and nothing shaped like an id."
        )


def check_printable(label: str) -> None:
    if not (label.isprintable() and len(label) <= 200):
        raise ValidationError("Use up to 200 printable characters.")


def model_name(description: str) -> fields.String:
    return fields.String(validate=check_name, metadata=about(description))


def column_types() -> fields.Dict:
    return fields.Dict(
        keys=fields.String(),
        values=choice(get_args(ColumnType), "The type to read it as."),
        metadata=about('Types by column name, such as `{"rank": "category"}`.'),
    )


def penalty(description: str) -> Either:
    return Either(description, word="auto", number=Number(validate=Range(0, 1e100)))


def probability(description: str) -> Number:
    return Number(validate=Range(0, 1), metadata=about(description))


class PageQuery(Schema):
    limit = count(1, 1000, "The most items on a page. Default: 50.")
    cursor = count(0, 2**62, "Where to go on from. Follow `next` rather than setting it.")


class JobsQuery(PageQuery):
    state = choice(get_args(JobState), "Only the jobs in this state.")


class ModelsQuery(PageQuery):
    name = model_name("Only the versions of this name.")


class ReadingQuery(Schema):
    """How a file is written. Whatever is left out is told from the file."""

    columns = names("Names for the columns, in order.")
    header = Flag(metadata=about("Whether the first row holds the names."))
    skip = count(0, 1_000_000, "Lines to skip above the table.")
    sheet = text("The sheet of a workbook. Default: the first.")
    separator = text("One character, or `tab`.")
    encoding = text("A text encoding, such as `cp1252`.")
    decimal = choice((".", ","), "The decimal mark.")
    dates = choice(("dmy", "mdy", "ymd"), "The order of day, month and year.")
    na = names("More words that mean a missing cell.")
    types = column_types()


class WaitQuery(Schema):
    wait = Number(
        validate=Range(0, MAX_WAIT_SECONDS),
        metadata=about("Answer as soon as the job ends, or after this many seconds."),
    )


class SubmitQuery(WaitQuery, ReadingQuery):
    pass


class Validation(Schema):
    folds = count(2, 100, "Cross-validate on this many folds.")
    holdout = share("Hold out this share of the rows.")
    dataset = text("Validate on this dataset.")
    group = text("A column whose equal values stay on the same side of a split.")
    order = text("A column by which validation rows come after training rows.")


class ErrorCosts(Schema):
    false_positive = Number(required=True, validate=Range(0, 1e100))
    false_negative = Number(required=True, validate=Range(0, 1e100))


class ThresholdAim(Schema):
    recall = probability("The best precision with at least this recall.")
    precision = probability("The best recall with at least this precision.")
    costs = fields.Nested(ErrorCosts, metadata=about("The least total cost of errors."))

    @validates_schema
    def check_one_aim(self, given: dict[str, Any], **_: Any) -> None:
        if len(given) != 1:
            raise ValidationError("Give exactly one of 'recall', 'precision' and 'costs'.")


class TrainingOptions(Schema):
    target = text("The column to predict. Clustering has none.")
    name = model_name("The model becomes the next version under this name.")
    task = choice(("regression", "classification", "clustering"), "Default: told from the target.")
    features = names("The columns to use. Default: all usable ones.")
    exclude = names("Columns not to use.")  # type: ignore[assignment]
    types = column_types()
    missing = choice(("impute", "drop"), "Fill missing cells (default), or drop their rows.")
    degree = count(1, 20, "Use all products of numeric features up to this degree.")
    intercept = Flag(metadata=about("Fit an intercept. Default: true."))
    standardize = Flag(metadata=about("Descend and penalise on scaled terms. Default: true."))
    solver = choice(("auto", "gd", "sgd"), "Default: `gd` with a learning rate, else `auto`.")
    learning_rate = Number(
        validate=Range(0, min_inclusive=False), metadata=about("α. Default: one that works.")
    )
    iterations = count(1, MAX_ITERATIONS, "The most steps to take.")
    tolerance = Number(validate=Range(0), metadata=about("The scaled gradient that is converged."))
    batch_size = count(1, 2**31 - 1, "The rows in each step of `sgd`.")
    initial_theta = fields.List(NumberOrRow(), metadata=about("The start, in θ's own units."))
    l1 = penalty("λ of the lasso penalty, or `auto`.")
    l2 = penalty("λ of the ridge penalty, or `auto`.")
    positive = Label(metadata=about("The label whose probability is modelled."))
    threshold = Either(
        word="f1",
        number=probability("Default: 0.5."),
        options=ThresholdAim,
        description="The model's default threshold, or the aim by which to choose it.",
    )
    weights = text("A column of row weights.")
    class_weight = choice(("balanced",), "Give each class the same total weight.")
    validation = Either("How to validate.", word="none", options=Validation)
    clusters = count(2, 200, "The number of groups, for clustering. Default: chosen.")
    seed = count(0, 2**32 - 1, "Seeds every random choice.")


class JobRequest(TrainingOptions):
    dataset = text("The id of the dataset to learn from.", required=True)


class FileForm(Schema):
    file = fields.Raw(required=True, metadata={"type": "string", "format": "binary"})


class JobFields(TrainingOptions, ReadingQuery):
    """What may stand beside the file in a form."""


class JobForm(JobFields, FileForm):
    pass


class PredictionOptions(Schema):
    threshold = probability("Predict the positive class from this probability up.")
    explain = Flag(metadata=about("Add each column's contribution to the score."))
    interval = share("Add an interval that a new value falls in with this probability.")
    strict = Flag(metadata=about("Refuse missing cells and unseen levels."))
    keep = names("Input columns to carry through to the reply, as text.")


class PredictionQuery(PredictionOptions, ReadingQuery):
    pass


class PredictionRequest(PredictionOptions):
    """Documents the body. Rows are checked by the table reader, which is many times faster."""

    columns = names("The names, when each row is a list.")
    rows = fields.List(fields.Raw(metadata={"type": ["object", "array"]}), required=True)


class ScoreRequest(Schema):
    dataset = text("The id of a dataset with the features and the target.", required=True)
    threshold = probability("Default: the model's.")


class AliasRequest(Schema):
    version = count(1, 999_999_999, "The version to point at.", required=True)


class KeyRequest(Schema):
    scope = choice(SCOPES, "What the key may do.", required=True)
    label = fields.String(validate=check_printable, metadata=about("What the key is for."))
