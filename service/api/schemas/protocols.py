"""The requests and replies of the Open Inference Protocol and of MLflow's scoring server."""

from typing import Any

import numpy as np
from marshmallow import EXCLUDE, Schema, ValidationError, fields, pre_load, validates_schema
from marshmallow.fields import Boolean, Dict, Integer, List, Nested, Raw, String
from marshmallow.validate import Length

from service.api.schemas.fields import Flag, about, choice, count
from service.api.schemas.replies import ALWAYS, Reply
from service.api.schemas.requests import PredictionOptions, check_printable
from service.table.limits import MAX_COLUMNS

DATATYPES: dict[str, np.dtype[Any]] = {
    "BYTES": np.dtype(object),
    "BOOL": np.dtype(bool),
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
}
MAX_SIZE = 2**31
FORMS = ("dataframe_split", "dataframe_records", "instances", "inputs")


def array(description: str, **options: Any) -> Raw:
    """Its items are left to the table reader, which is many times faster."""
    return Raw(metadata=about(description, type="array"), **options)


class Extensible(Schema):
    """The protocol leaves parameters open: Triton sends `timeout`, and MLServer `content_type`."""

    class Meta:
        unknown = EXCLUDE


class Bounded(Schema):
    """Refuses a list or an object that is too long before any work is spent on its items."""

    @pre_load
    def check_lengths(self, given: Any, **_: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if len(given) > MAX_COLUMNS:
            raise ValidationError(f"Must have at most {MAX_COLUMNS:,} keys.")
        for name, field in self.fields.items():
            items = given.get(name)
            if isinstance(field, List) and isinstance(items, list) and len(items) > MAX_COLUMNS:
                raise ValidationError(f"Must have at most {MAX_COLUMNS:,} items.", name)
        return given


class InputParameters(Extensible):
    binary_data_size = count(0, MAX_SIZE, "The tensor's share of the bytes after the JSON.")


class InputTensor(Bounded):
    name = String(**ALWAYS, metadata=about("A feature."))
    shape = List(count(0, MAX_SIZE, "A length."), validate=Length(1, 2), **ALWAYS)
    datatype = choice(tuple(DATATYPES), "Dates and words are BYTES.", **ALWAYS)
    parameters = Nested(InputParameters, allow_none=True)
    data = array("The values row by row, flat or nested.")


class OutputParameters(Extensible):
    binary_data = Flag(metadata=about("Send this tensor as bytes after the JSON."))


class RequestedOutput(Bounded):
    name = String(**ALWAYS)
    parameters = Nested(OutputParameters, allow_none=True)


class InferenceParameters(PredictionOptions):
    class Meta(Extensible.Meta):
        exclude = ("keep",)

    binary_data_output = Flag(metadata=about("Send the tensors as bytes after the JSON."))


class InferenceRequest(Bounded):
    id = String(allow_none=True, validate=check_printable, metadata=about("The reply repeats it."))
    model_name = String(metadata=about("KServe's client sends it. The path decides."))
    parameters = Nested(InferenceParameters, allow_none=True)
    inputs = List(Nested(InputTensor), validate=Length(min=1), **ALWAYS)
    outputs = List(Nested(RequestedOutput), allow_none=True)


class InferenceError(Reply):
    error = String(**ALWAYS)
    code = String(**ALWAYS)


class Live(Reply):
    live = Boolean(**ALWAYS)


class Ready(Reply):
    ready = Boolean(**ALWAYS)


class ServerMetadata(Reply):
    name = String(**ALWAYS)
    version = String(**ALWAYS)
    extensions = List(String(), **ALWAYS)


class TensorMetadata(Reply):
    name = String(**ALWAYS)
    datatype = String(**ALWAYS)
    shape = List(Integer(), **ALWAYS)


class ModelMetadata(Reply):
    name = String(**ALWAYS)
    versions = List(String(), **ALWAYS)
    platform = String(**ALWAYS)
    inputs = List(Nested(TensorMetadata), **ALWAYS)
    outputs = List(Nested(TensorMetadata), **ALWAYS)


class OutputTensor(TensorMetadata):
    parameters = Dict()
    data = array("The values row by row, flat.")


class InferenceReply(Reply):
    model_name = String(**ALWAYS)
    model_version = String()
    id = String()
    parameters = Dict(**ALWAYS, metadata=about("`classes` and `warnings` are JSON in a string."))
    outputs = List(Nested(OutputTensor), **ALWAYS)


class InvocationOptions(PredictionOptions, Bounded):
    pass


class SplitFrame(Bounded):
    columns = array("The names. Without them, values are in the order of the model's features.")
    index = array("pandas' labels for the rows. Predictions go by position.")
    data = array("The rows, as lists.", **ALWAYS)


class Invocation(Bounded):
    dataframe_split = Nested(SplitFrame)
    dataframe_records = array("The rows, as objects.")
    instances = array("The rows, as objects or as lists in the order of the model's features.")
    inputs = fields.Raw(metadata=about("Columns by name, or rows.", type=["object", "array"]))
    params = Nested(InvocationOptions, allow_none=True)

    @validates_schema
    def check_one_form(self, given: dict[str, Any], **_: Any) -> None:
        if len(given.keys() & set(FORMS)) != 1:
            raise ValidationError(f"Give exactly one of {', '.join(FORMS)}.")
