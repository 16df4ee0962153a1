"""How good a stored model is."""

from collections.abc import Mapping
from typing import Any

from service.actions import datasets, predictions
from service.actions.backend import Backend
from service.errors import NotFoundError
from service.model import score as score_model


def diagnosis(backend: Backend, ref: str) -> Mapping[str, Any]:
    if (found := predictions.serve(backend, ref).model.diagnosis) is None:
        raise NotFoundError(
            "not_validated",
            "This model has no diagnosis, because its job had validation 'none' or too few rows.",
        )
    return found


def thresholds(backend: Backend, ref: str) -> Mapping[str, Any]:
    if (found := predictions.serve(backend, ref).model.curves) is None:
        raise NotFoundError("no_threshold", "Only a model of two classes has a threshold.")
    return found


def score(backend: Backend, ref: str, dataset_id: str, threshold: float | None) -> dict[str, Any]:
    served = predictions.serve(backend, ref)
    try:
        scores = score_model(served.model, datasets.load(backend, dataset_id), threshold)
    except FileNotFoundError:
        datasets.get(backend, dataset_id)  # Not found, if it was deleted just now.
        raise
    return {"model": served.id, "dataset": dataset_id, **scores}
