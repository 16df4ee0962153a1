"""What a model of two classes does at a threshold, from the table that training stored."""

from typing import Any

from service.model import Model


def operating_point(model: Model, threshold: float) -> dict[str, Any]:
    """The row of the nearest threshold that was measured, with its confusion matrix."""
    assert model.curves is not None
    row = min(model.curves["thresholds"], key=lambda row: abs(row["threshold"] - threshold))
    others, members = map(sum, model.metrics[model.curves["measured_on"]]["confusion_matrix"])
    false, missed = row["false_positives"], row["false_negatives"]
    counts = [[others - false, false], [missed, members - missed]]
    matrix = [[int(count) if count % 1 == 0 else count for count in line] for line in counts]
    return {**row, "confusion_matrix": matrix}
