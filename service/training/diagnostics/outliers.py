"""Values so far from all others that they alone decide the fit: 999999999 for "unknown"."""

from collections.abc import Iterator

import numpy as np

from service.blocks import Floats
from service.families import Evaluation
from service.families.metrics.regression import RegressionMetrics
from service.notices import Notice
from service.training.training_set import TrainingSet

MIN_VALUES = 10
# Far is this many times the range of the other values beyond them.
FAR = 30


def outliers(data: TrainingSet, trained: Evaluation) -> Iterator[Notice]:
    sample = data.sample
    numbers = data.plan.numbers
    for quantity, cells in zip(
        numbers.quantities, numbers.of_quantities(sample.design.dense), strict=True
    ):
        if not quantity.is_date:
            # Missing cells hold the mean, which a far value drags along with it.
            given = cells[cells != (quantity.mean - quantity.centre) / quantity.scale]
            values = given * quantity.scale + quantity.centre
            yield from _far_ends(quantity.column, values, quantity.low, quantity.high)
    if isinstance(trained, RegressionMetrics):
        ends = float(trained.targets.low[0]), float(trained.targets.high[0])
        yield from _far_ends(data.target.column.name, sample.targets, *ends)


def _far_ends(name: str, values: Floats, low: float, high: float) -> Iterator[Notice]:
    rounding = 1e-12 * (high - low)
    inner = np.unique(values[(values > low + rounding) & (values < high - rounding)])
    if len(inner) < MIN_VALUES:
        return
    for end, gap in ((low, inner[0] - low), (high, high - inner[-1])):
        if gap > FAR * (inner[-1] - inner[0]):
            detail = (
                f"Column {name!r} holds {end:.15g}, while its usual values run from {inner[0]:.4g} "
                f"to {inner[-1]:.4g}. That sways the fit. Correct it or, if it means missing, "
                f"upload the file with ?na={end:.15g}."
            )
            yield Notice("outlier", detail, [name])
