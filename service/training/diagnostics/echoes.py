"""Leaks that a link hides from the fit: columns that add up to the target, or mark its zeros."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from service.blocks import Floats
from service.training.diagnostics.blanks import Blanks
from service.training.diagnostics.events import event_share
from service.training.training_set import TrainingSet

MIN_ROWS = 10
MAX_SUMMED = 100
MIN_ROWS_PER_LEVEL = 20


class Sums:
    """Least squares of the target on a few numbers, on the diagnosis's sample."""

    def __init__(self, data: TrainingSet) -> None:
        sample, numbers, per = data.sample, data.plan.numbers, data.target.denominator
        cells = dict(zip(numbers.inputs, numbers.of_quantities(sample.design.dense), strict=True))
        self._forms = [sample.targets]
        if per:
            cells.pop(per.column.name, None)
        if sample.offsets is not None:
            self._forms.append(sample.targets / np.exp(sample.offsets))
        elif per and not data.weighting.weights:
            self._forms.append(sample.targets * sample.row_weights)
        self.names = list(cells)[
            : min(MAX_SUMMED, int(np.count_nonzero(sample.targets)) // MIN_ROWS)
        ]
        columns = [np.ones(sample.rows), *(cells[name] for name in self.names)]
        self._grams = [_gram(columns, form) for form in self._forms] if self.names else []

    def left_over(self, names: Sequence[str]) -> float:
        """The least share of the variance that they leave, of the target or of its rate."""
        kept = [0, *(1 + self.names.index(name) for name in names)]
        shares = (_left(gram, kept) / total for gram in self._grams if (total := _left(gram, [0])))
        return min(shares, default=1.0)


def _gram(columns: list[Floats], targets: Floats) -> Floats:
    # Errors are relative, lest a long tail's last row decide alone.
    targets = targets / targets.max()
    rows = np.array([*columns, targets]) / (targets + targets[targets > 0].mean())
    return np.asarray(rows @ rows.T)


def _left(gram: Floats, kept: list[int]) -> float:
    fitted = np.linalg.lstsq(gram[np.ix_(kept, kept)], gram[kept, -1])[0] @ gram[kept, -1]
    return float(gram[-1, -1] - fitted) if gram[-1, -1] - fitted > 1e-13 * gram[-1, -1] else 0.0


def marking_events(data: TrainingSet) -> set[str]:
    """Columns that tell without fail whether the target is 0, as a claim's cost or status does."""
    sample, plan = data.sample, data.plan
    events = sample.targets > 0
    # Where zeros are the exception, as on days when a shop is shut, the rest is still to predict.
    if events.sum() < MIN_ROWS or event_share(data) == 1:
        return set()
    found, blanks, numbers = set(), Blanks.of(plan), plan.numbers
    for name, cells in zip(numbers.inputs, numbers.of_quantities(sample.design.dense), strict=True):
        some, none = cells[events], cells[~events]
        is_apart = some.max() < none.min() or none.max() < some.min()
        if is_apart or (blanks.rows(sample.design, name) != events).all():
            found.add(name)
    return found | _marking_levels(data)


def _marking_levels(data: TrainingSet) -> set[str]:
    sample, positions = data.sample, defaultdict(list)
    events, found = sample.targets > 0, set()
    categories = {(column.name,) for column in data.plan.columns if column.type == "category"}
    for position, owners in enumerate(data.plan.owners):
        if owners in categories:
            positions[owners[0]].append(position)
    for name, own in positions.items():
        if len(own) * MIN_ROWS_PER_LEVEL <= sample.rows:
            levels = sample.design.only(np.array(own)).row_hashes()
            marks = np.unique(levels[events])
            if 2 * len(marks) <= events.sum() and not np.isin(levels[~events], marks).any():
                found.add(name)
    return found
