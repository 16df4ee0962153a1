"""How good a stored model is."""

from collections.abc import Mapping
from typing import Any

from service.actions import datasets, predictions, turns
from service.actions.backend import Backend
from service.errors import NotFoundError
from service.evaluation.scoring import score as score_model

CELL_BYTES = 8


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
    dataset = datasets.load(backend, dataset_id)
    try:
        with turns.turn(CELL_BYTES * dataset.description.rows * len(served.model.wanted)):
            scores = score_model(served.model, dataset, threshold)
    except FileNotFoundError:
        datasets.get(backend, dataset_id)  # Not found, if it was deleted just now.
        raise
    return {"model": served.id, "dataset": dataset_id, **scores}
