"""Where a number is mostly 0, what can be learned depends on the other rows: its events."""

from service.training.training_set import TrainingSet

RARE = 0.5


def event_share(data: TrainingSet) -> float:
    """Of the rows, for counts, costs and successes that are rare. Otherwise 1."""
    family, sample = data.target.family, data.sample
    if data.target.classes or not family.can_separate:
        return 1.0
    share = max(int((sample.targets > 0).sum()), 1) / sample.rows
    return share if share < RARE else 1.0
