"""A value that can occur in each column, to start a form from. None is taken from a single row."""

import numpy as np

from service.evaluation.drift.counting import Counter
from service.features.terms.category import Category
from service.features.terms.quantity import Quantity
from service.model import Model
from service.model.profile import QUANTILES
from service.table.cells.dates import spell_date

# A value is common if this many rows have it.
MIN_ROWS = 5
STEPS = (1, 0.5, 0.25)


def usual_values(model: Model) -> dict[str, str]:
    """By column. A text has none."""
    quantities, counter = model.plan.numbers.quantities, model.profile and Counter.of(model)
    values = {factor.column: _commonest(factor) for factor, _ in model.plan.spans_of(Category)}
    for measure, quantity in enumerate(quantities):
        if quantity.is_date:
            values[quantity.column] = spell_date(quantity.mean // 1)
        else:
            value = _middle(counter, measure) if counter else _rounded(quantity, quantity.mean)
            values[quantity.column] = f"{value + 0.0:.15g}"
    return values


def _commonest(factor: Category) -> str:
    """Empty where most rows were."""
    shares = factor.shares[: len(factor.levels)]
    if not len(shares) or (factor.has_missing and factor.shares[-1] > max(shares)):
        return ""
    return factor.levels[int(np.argmax(shares))]


def _middle(counter: Counter, measure: int) -> float:
    """The median. Where it falls between a column's few values, the common one nearest to it."""
    assert counter.model.profile is not None
    quantity, marks = counter.layout.plan.numbers.quantities[measure], counter.marks[measure]
    tally = counter.layout.view(counter.model.profile.tally)
    below, median = tally.below[measure], marks[len(QUANTILES) // 2]
    distinct, places = np.unique(marks, return_index=True)
    rows = (below[1::2] - below[::2])[places]
    is_common = rows >= MIN_ROWS
    common = distinct[is_common]
    if median not in common and rows[is_common].sum() <= below[-1] / 2:
        return _rounded(quantity, quantity.centre + quantity.scale * median)
    nearest = common[np.abs(common - median).argmin()]
    # A mark is a mean in the design's scale, which may have blurred its last digits.
    return round(quantity.centre + quantity.scale * float(nearest), _decimals(quantity) + 8)


def _rounded(quantity: Quantity, value: float) -> float:
    """To the step that both ends of the range keep, else to the digits that its spread deserves."""
    for step in STEPS:
        if quantity.low % step == quantity.high % step == 0 and quantity.sd > step / 10:
            return round(value / step) * step
    return round(float(value), _decimals(quantity))


def _decimals(quantity: Quantity) -> int:
    return 1 - int(np.floor(np.log10(quantity.sd or 1e-6)))
