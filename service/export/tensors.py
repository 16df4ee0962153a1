"""A model's results as named tensors, the same in ONNX and in the Open Inference Protocol."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.model import Model

DOUBLE = np.dtype(np.float64)


class Output(NamedTuple):
    dtype: np.dtype[Any]
    # After the axis of rows.
    shape: tuple[int, ...] = ()


def labels(model: Model) -> NDArray[Any]:
    """The classes in the type that they were given in, or the clusters' indexes."""
    classes = model.classes or range(len(model.coefficients))
    return np.array(classes, dtype=object if isinstance(classes[0], str) else None)


def outputs(model: Model) -> dict[str, Output]:
    if model.task == "regression":
        return {"predictions": Output(DOUBLE)}
    chosen = {"predictions": Output(labels(model).dtype)}
    if model.classes:
        return chosen | {"probabilities": Output(DOUBLE, (len(model.classes),))}
    return chosen | {"distances": Output(DOUBLE)}
