"""Whether a fit can be trusted: its held-out metrics, the checks, and the verdict on them."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from service.families import Evaluation
from service.notices import Notice
from service.training.diagnostics.copies import copies
from service.training.diagnostics.leakage import leakage
from service.training.diagnostics.outliers import outliers
from service.training.diagnostics.verdict import diagnose
from service.training.solution import Solution
from service.training.training_set import TrainingSet
from service.training.validation.validator import Validator

MAX_OUTLIERS = 10


class Assessment(NamedTuple):
    # Beside those of the training rows.
    metrics: dict[str, Any]
    diagnosis: dict[str, Any] | None
    warnings: list[Notice]


def assess(
    data: TrainingSet,
    validator: Validator | None,
    solution: Solution,
    trained: Evaluation,
    held_out: Evaluation | None,
    threshold: float | None,
    separating: Sequence[str] | None,
) -> Assessment:
    if not (validator and held_out):
        return Assessment({"validation": None}, None, [])
    validation = held_out.metrics(threshold) | {"method": validator.method}
    far = list(islice(outliers(data, trained), MAX_OUTLIERS))
    outlying = list(dict.fromkeys(notice.columns[0] for notice in far))
    diagnosis = diagnose(validator, solution, trained, held_out, outlying)
    warnings = far + copies(data) + leakage(data, solution, held_out, separating or [])
    return Assessment({"validation": validation}, diagnosis, warnings)
