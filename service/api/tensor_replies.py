"""Predictions as the Open Inference Protocol's reply."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
from flask import Response
from numpy.typing import NDArray

from service.actions.predictions import Answers, ServedModel
from service.api import tensors
from service.api.routing import dumps
from service.api.spool import Spool, length
from service.errors import InvalidInputError
from service.export.tensors import outputs
from service.model import Model, Prediction
from service.notices import quoted

JSON_LENGTH = "Inference-Header-Content-Length"
BINARY = "application/octet-stream"
# The one output that is not by row.
BASELINE = "baseline"


def respond(served: ServedModel, asked: Mapping[str, Any], answers: Answers) -> Response:
    with Spool() as spool:
        for batch in answers.batches:
            results = _results(served.model, batch.prediction)
            as_binary = _forms(asked, results)
            spool.add_warnings(batch.prediction.warnings)
            for name in as_binary.keys() - ({BASELINE} if batch.first_row else set()):
                if as_binary[name]:
                    spool.add_bytes(name, tensors.to_bytes(results[name]))
                else:
                    spool.add_items(name, tensors.to_items(results[name]))
        document = _heading(served, batch.prediction, spool)
        document |= {"id": asked["id"]} if asked.get("id") else {}
        document["outputs"] = [
            _tensor(name, results[name], answers.rows, binary, spool)
            for name, binary in as_binary.items()
        ]
        header = spool.fill(dumps(document))
        if not any(as_binary.values()):
            return spool.respond(header, "application/json")
        raw = [part for name, binary in as_binary.items() if binary for part in spool.parts(name)]
        return spool.respond(header + raw, BINARY, {JSON_LENGTH: str(length(header))})


def _tensor(
    name: str, last: NDArray[Any], rows: int | None, binary: bool, spool: Spool
) -> dict[str, Any]:
    shape = last.shape if name == BASELINE else (rows, *last.shape[1:])
    tensor = {"name": name, "datatype": tensors.datatype(last.dtype), "shape": shape}
    if binary:
        return tensor | {"parameters": {"binary_data_size": length(spool.parts(name))}}
    return tensor | {"data": spool.placeholder(name)}


def _heading(served: ServedModel, prediction: Prediction, spool: Spool) -> dict[str, Any]:
    """The protocol's parameters are scalars, so a list goes as JSON in a string."""
    known = {"model": served.id, "threshold": prediction.threshold}
    lists = {"classes": prediction.classes, "warnings": spool.warnings}
    known |= {name: orjson.dumps(items).decode() for name, items in lists.items() if items}
    version = {"model_version": str(served.version)} if served.version else {}
    parameters = {name: value for name, value in known.items() if value is not None}
    return {"model_name": served.name or served.id, **version, "parameters": parameters}


def _results(model: Model, prediction: Prediction) -> dict[str, NDArray[Any]]:
    kinds = outputs(model).items()
    results = {name: np.asarray(getattr(prediction, name), kind.dtype) for name, kind in kinds}
    if prediction.intervals is not None:
        results["intervals"] = prediction.intervals
    if explanation := prediction.explanation:
        results["contributions"] = explanation.values
        results[BASELINE] = np.atleast_1d(explanation.baseline)
    return results


def _forms(asked: Mapping[str, Any], results: Mapping[str, object]) -> dict[str, bool]:
    """The outputs to send, and whether each goes as bytes."""
    usual = (asked.get("parameters") or {}).get("binary_data_output", False)
    as_binary = {
        output["name"]: (output.get("parameters") or {}).get("binary_data", usual)
        for output in asked.get("outputs") or ()
    } or dict.fromkeys(results, usual)
    if unknown := as_binary.keys() - results.keys():
        detail = f"There is no output {min(unknown)[:200]!r}. The outputs are {quoted(results)}."
        raise InvalidInputError("unknown_output", detail)
    return as_binary
