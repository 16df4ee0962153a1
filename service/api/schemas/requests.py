"""The options of each request. Only types and ranges are checked here, not what goes together."""

from dataclasses import fields as dataclass_fields
from typing import Any, get_args

from marshmallow import Schema, ValidationError, fields
from marshmallow.validate import Length, Range

from service.actions.models import is_name
from service.api.schemas.derived import field_of, schema_of
from service.api.schemas.fields import Flag, Number, about, choice, count, names, text
from service.store.records import JobState
from service.table import ReadOptions
from service.training.options import ColumnTypes, Options

MAX_WAIT_SECONDS = 3600
MAX_DATASETS = 200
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
    all_rows = Flag(metadata=about("Whether to keep totals, notes and units as rows."))
    sheet = text("The sheet of a workbook. Default: the first.")
    separator = text("One character, or `tab`.")
    encoding = text("A text encoding, such as `cp1252`.")
    decimal = choice((".", ","), "The decimal mark.")
    dates = choice(("dmy", "mdy", "ymd"), "The order of day, month and year.")
    na = names("More words that mean a missing cell.")
    types = field_of(ColumnTypes)


class UploadQuery(ReadingQuery):
    name = model_name("A name that no other dataset has. It can stand wherever the id can.")


class DatasetsQuery(PageQuery):
    name = model_name("Only the dataset with this name.")


class DatasetChange(Schema):
    name = fields.String(
        validate=check_name, required=True, allow_none=True, metadata=about("Null removes it.")
    )


class DownloadQuery(Schema):
    format = choice(("csv", "parquet"), "Default: Parquet if `Accept` asks for it, else CSV.")


class WaitQuery(Schema):
    wait = Number(
        validate=Range(0, MAX_WAIT_SECONDS),
        metadata=about("Answer as soon as the job ends, or after this many seconds."),
    )


class SubmitQuery(WaitQuery, ReadingQuery):
    pass


class TrainingOptions(schema_of(Options)):  # type: ignore[misc]
    name = model_name("The model becomes the next version under this name.")
    like = text("A model whose options this job takes, except those given. Null removes one.")


class OneOrMore(fields.List[str]):
    """A string, or a list of them."""

    def __init__(self, description: str) -> None:
        super().__init__(
            text("An id or a name."),
            validate=Length(1, MAX_DATASETS),
            metadata=about(description, type=["string", "array"], minLength=1),
        )

    def deserialize(self, value: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(value, str):
            return self.inner.deserialize(value)
        return super().deserialize(value, *arguments, **options)


class JobRequest(TrainingOptions):
    dataset = OneOrMore("The dataset to learn from, or several. Required, except with `like`.")


class FileForm(Schema):
    file = fields.Raw(required=True, metadata={"type": "string", "format": "binary"})


class JobFields(TrainingOptions, ReadingQuery):
    """What may stand beside the file in a form."""

    dataset = OneOrMore("Stored datasets whose rows come before the file's.")
    dataset_name = model_name("A name for the dataset that the file becomes.")


class JobForm(JobFields, FileForm):
    pass


class PredictionOptions(Schema):
    threshold = probability("Predict the positive class from this probability up.")
    explain = Flag(metadata=about("Add each column's contribution to the score."))
    interval = Number(
        validate=Range(0, 1, min_inclusive=False, max_inclusive=False),
        metadata=about("Add an interval at this level: for a new value, or for a probability."),
    )
    strict = Flag(metadata=about("Refuse missing cells and unseen levels."))
    keep = names("Input columns to carry through to the reply, as text.")


class PredictionQuery(PredictionOptions, ReadingQuery):
    pass


class PredictionRequest(PredictionOptions):
    """Documents the body. Rows are checked by the table reader, which is many times faster."""

    columns = names("The names, when each row is a list.")
    rows = fields.List(fields.Raw(metadata={"type": ["object", "array"]}), required=True)
