"""What each threshold would do to a two-class model, and choosing one for an aim."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import expit, logit

from service.blocks import Floats
from service.errors import InvalidInputError
from service.families.links import MAX_LOG_ODDS, quick_exp
from service.families.metrics.classification import share
from service.families.metrics.ranking import Ranking

DEFAULT_THRESHOLD = 0.5
ROC_POINTS = 100
CALIBRATION_BINS = 10

Aim = float | str | Mapping[str, Any] | None


def choose(aim: Aim, ranking: Ranking) -> float:
    """`aim` is a number, "f1", or one of {"recall": r}, {"precision": p} and {"costs": {...}}."""
    if aim is None or isinstance(aim, int | float):
        return DEFAULT_THRESHOLD if aim is None else float(aim)
    thresholds = _candidates(ranking)
    rates = _rates(ranking, logit(thresholds))
    if isinstance(aim, str):
        merit = rates["f1"]
    elif "costs" in aim:
        costs = aim["costs"]
        merit = -costs["false_positive"] * rates["false_positives"]
        merit -= costs["false_negative"] * rates["false_negatives"]
    else:
        wanted, other = ("recall", "precision") if "recall" in aim else ("precision", "recall")
        if not (reached := rates[wanted] >= aim[wanted]).any():
            detail = f"No threshold gives a {wanted} of {aim[wanted]:g}"
            raise InvalidInputError(
                "invalid_option", f"{detail}; the best is {rates[wanted].max():.3g}."
            )
        merit = np.where(reached, rates[other], -1)
    return float(thresholds[np.flatnonzero(merit == merit.max())[-1]])


def curves(ranking: Ranking, chosen: float) -> dict[str, Any]:
    """The table by threshold, the ROC curve and the calibration curve: totals, never rows."""
    thresholds = np.union1d(np.arange(1, 100) / 100, [chosen])
    table = {"threshold": thresholds} | _rates(ranking, logit(thresholds))
    rows = zip(*(column.tolist() for column in table.values()), strict=True)
    return {
        "thresholds": [dict(zip(table, row, strict=True)) for row in rows],
        "roc": _roc(ranking),
        "calibration": _calibration(ranking),
    }


def _candidates(ranking: Ranking) -> Floats:
    """Halfway below each member's probability, lest rounding move a row across; and the top."""
    members = np.unique(expit(ranking.members.values))
    every = np.unique(np.concatenate([[0], members, expit(ranking.others.values)]))
    below = every[np.maximum(np.searchsorted(every, members) - 1, 0)]
    return np.append((members + below) / 2, (every[-1] + 1) / 2)


def _rates(ranking: Ranking, cuts: Floats) -> dict[str, Floats]:
    members, others = ranking.members, ranking.others
    found, false = members.reaching(cuts), others.reaching(cuts)
    return {
        "precision": share(found, found + false),
        "recall": share(found, members.total),
        "f1": share(2 * found, found + false + members.total),
        "accuracy": (found + others.total - false) / (members.total + others.total),
        "false_positives": false,
        "false_negatives": members.total - found,
    }


def _spread_cuts(ranking: Ranking, count: int) -> Floats:
    sides = [side.values for side in (ranking.members, ranking.others) if len(side.values)]
    picks = [values[np.linspace(0, len(values) - 1, count).astype(np.intp)] for values in sides]
    return np.unique(np.concatenate(picks))


def _roc(ranking: Ranking) -> dict[str, list[float]]:
    cuts = np.append(_spread_cuts(ranking, ROC_POINTS), np.inf)[::-1]
    sides = {"false_positive_rate": ranking.others, "true_positive_rate": ranking.members}
    return {name: share(side.reaching(cuts), side.total).tolist() for name, side in sides.items()}


def _calibration(ranking: Ranking) -> dict[str, list[float]]:
    """The mean probability, and the share that was positive, in each tenth of the scale."""
    edges = logit(np.linspace(0, 1, CALIBRATION_BINS + 1))
    sides = (ranking.members, ranking.others)
    members, others = (np.diff(side.below(edges)) for side in sides)
    expected = np.zeros(CALIBRATION_BINS)
    for side in sides:
        chances = side.weights / (1 + quick_exp(-side.values.clip(-MAX_LOG_ODDS)))
        expected += [
            part.sum() for part in np.split(chances, np.searchsorted(side.values, edges[1:-1]))
        ]
    used = members + others > 0
    rows = (members + others)[used]
    columns = {"predicted": expected[used] / rows, "observed": members[used] / rows, "rows": rows}
    return {name: column.tolist() for name, column in columns.items()}
