"""The versioned JSON document that a model is stored and exported as. `Model` defines it."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np

from service.blocks import Floats
from service.errors import InvalidInputError
from service.model.model import Model
from service.model.upgrades import UPGRADES, Fields
from service.notices import quoted

FORMAT = len(UPGRADES) + 1
# These stay arrays: as Python's floats they would take four times the memory.
TABLES = ("coefficients", "theta")
FIELDS = tuple(Model.__annotations__)


def to_document(model: Model, encode: Callable[[Floats], Any] = np.ndarray.tolist) -> Fields:
    """For orjson, with its option for numpy. `encode` is for all arrays but the `TABLES`."""
    document: dict[str, Any] = {"format": FORMAT}
    for name in FIELDS:
        value = getattr(model, name)
        if name in TABLES:
            document[name] = np.ascontiguousarray(value)
        else:
            document[name] = msgspec.to_builtins(value, enc_hook=encode)
    return document


def parse(text: bytes | bytearray) -> dict[str, Any]:
    """A field at a time, so that only one table is ever held as Python's floats."""
    try:
        document: dict[str, Any] = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    except msgspec.ValidationError:
        msgspec.json.decode(text, type=msgspec.Raw)  # Raises, if it is not even JSON.
        raise _refusal("", "must be an object") from None
    # The tables come first, so that their floats are freed before the plan's levels are made.
    for name in sorted(document, key=lambda name: name not in TABLES):
        with _naming_faults(name[:100]):
            document[name] = msgspec.json.decode(document[name])
            if name in TABLES:
                document[name] = _array(document[name])
    return document


def from_document(document: Mapping[str, Any], decode: Callable[[Any], Any] = lambda x: x) -> Model:
    """Of any format so far. Each field is held to its type and range."""
    fields = dict(document)
    version = fields.pop("format", None)
    is_known = type(version) is int and 1 <= version <= FORMAT
    require(is_known, "format", f"be from 1 to {FORMAT}; a later one needs a newer Theta")
    with _naming_faults():
        for upgrade in UPGRADES[version - 1 :]:
            fields = upgrade(fields)
        unknown = [name[:100] for name in fields if name not in FIELDS]
        require(not unknown, "", f"not have {quoted(unknown)}")
        return msgspec.convert(fields, Model, dec_hook=lambda _, cells: _array(decode(cells)))


def require(holds: object, path: str, rule: str) -> None:
    if not holds:
        raise _refusal(path, f"must {rule}")


def _array(cells: Any) -> Floats:
    if not isinstance(cells, np.ndarray):
        is_matrix = isinstance(cells, list) and cells and isinstance(cells[0], list)
        cells = msgspec.convert(cells, list[list[float]] if is_matrix else list[float])
        if is_matrix and len(set(map(len, cells))) > 1:
            raise msgspec.ValidationError("Expected rows of one length")
    return np.asarray(cells, np.float64)


@contextmanager
def _naming_faults(field: str = "") -> Iterator[None]:
    try:
        yield
    except msgspec.ValidationError as error:
        fault, *place = re.split(r" - at (?:`key` in )?`\$", str(error))
        path = field + "".join(reversed(place)).replace("`", "")
        raise _refusal(path.lstrip(".")[:200], f"is not valid: {fault[:200]}") from None


def _refusal(path: str, fault: str) -> InvalidInputError:
    subject = f"The model's {path!r}" if path else "The model"
    remedy = "Import it exactly as /export?format=json gave it."
    return InvalidInputError("invalid_model", f"{subject} {fault}. {remedy}")
