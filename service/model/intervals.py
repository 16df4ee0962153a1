"""Intervals around predictions: the textbook's, those of held-out errors, and a probability's."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from scipy.special import expit, log_softmax, logsumexp, ndtri, softmax, stdtrit

from service.blocks import Design, Floats
from service.fields import Amount, Share

# The most terms for which a model stores θ's covariance. Past it, a value's interval uses the mean
# leverage, and a probability has none.
MAX_COVARIANCE_TERMS = 400


class Bounds(Struct, frozen=True, forbid_unknown_fields=True):
    """Quantiles of the target, by predicted value.

    `lows` and `highs` have a row for each of the `levels`, and a column for each of the `knots`,
    which are predicted values. Both of those rise.
    """

    knots: Floats
    levels: Floats
    lows: Floats
    highs: Floats

    def around(self, predictions: Floats, level: float, nonnegative: bool) -> Floats:
        # A tail is close to straight against this, so the last stretch can run on past its end.
        depths, depth = -np.log1p(-self.levels), -np.log1p(-level)
        at = int(np.clip(depths.searchsorted(depth), 1, len(depths) - 1))
        step = (depth - depths[at - 1]) / (depths[at] - depths[at - 1])
        ends = (end[at - 1] + step * (end[at] - end[at - 1]) for end in (self.lows, self.highs))
        return np.array([along(self.knots, end, predictions, nonnegative) for end in ends])


class PredictionVariance(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A new y is sd·√(1 + leverage) from its prediction, where leverage = floor + |root·x|².

    `bounds` take the place of that where it failed, and for a family that has no such formula.
    """

    sd: Amount
    degrees_of_freedom: Annotated[float, Meta(ge=1)]
    floor: Share
    root: Floats | None
    bounds: Bounds | None = None

    def quantile(self, level: float) -> float:
        """The textbook interval's half width, at no leverage."""
        return float(-stdtrit(self.degrees_of_freedom, (1 - level) / 2) * self.sd)

    def intervals(
        self, design: Design, predictions: Floats, level: float, nonnegative: bool
    ) -> Floats:
        """As (rows, 2)."""
        leverage = 0 if self.root is None else (design.scores(self.root) ** 2).sum(axis=0)
        if self.bounds:
            ends = self.bounds.around(predictions, level, nonnegative)
            # No training row has a leverage above 1, so their errors understate such a row's.
            wider = (ends[1] - ends[0]) / 2 * (np.sqrt(np.maximum(leverage, 1)) - 1)
        else:
            ends = np.array([np.maximum(predictions, 0) if nonnegative else predictions] * 2)
            wider = self.quantile(level) * np.sqrt(1 + self.floor + leverage)
        found = np.column_stack([ends[0] - wider, ends[1] + wider])
        return np.maximum(found, 0) if nonnegative else found


class ProbabilityVariance(Struct, frozen=True, forbid_unknown_fields=True):
    """The coefficients' covariance is rootᵀ·root. With three or more classes, a row of `root` runs
    through each later class's coefficients less the first's.
    """

    root: Floats

    def intervals(self, design: Design, scores: Floats, level: float) -> Floats:
        """As (rows, 2), or (rows, classes, 2). They are symmetric in each class's log-odds."""
        moves = design.scores(self.root.reshape(-1, design.width))
        if scores.ndim == 1:
            log_odds, errors = scores, np.sqrt(np.square(moves).sum(axis=0))
        else:
            log_odds, errors = _against_the_rest(
                scores, moves.reshape(len(self.root), -1, design.rows)
            )
        reach = -ndtri((1 - level) / 2) * errors
        return np.ascontiguousarray(expit([log_odds - reach, log_odds + reach]).T)


def _against_the_rest(scores: Floats, contrasts: Floats) -> tuple[Floats, Floats]:
    """Each class's log-odds against all the others, and its error by the delta method."""
    moves = np.concatenate([np.zeros_like(contrasts[:, :1]), contrasts], axis=1)
    # The likeliest class is worked out apart, since 1 − p would cancel for it.
    is_top = np.arange(len(scores))[:, None] == scores.argmax(axis=0)
    logs = log_softmax(scores, axis=0)
    others = np.where(is_top, -np.inf, logs)
    rest = 1 - np.exp(others)
    means = [(weights * moves).sum(axis=1) for weights in (softmax(others, axis=0), np.exp(logs))]
    moves -= np.where(is_top, means[0][:, None], means[1][:, None])
    log_odds = logs - np.where(is_top, logsumexp(others, axis=0), np.log(rest))
    return log_odds, np.sqrt(np.square(moves).sum(axis=0)) / rest


def along(knots: Floats, values: Floats, predictions: Floats, nonnegative: bool) -> Floats:
    """Straight between the knots. Beyond them a value moves with the prediction, or, for a target
    that is never negative, grows in proportion to it and stops falling when it reaches 0.
    """
    if nonnegative:
        predictions = np.maximum(predictions, min(knots[0], 0))
    found: Floats = np.interp(predictions, knots, values)
    below, above = predictions < knots[0], predictions > knots[-1]
    growth = values[-1] / knots[-1] if nonnegative and knots[-1] > 0 else 1
    found[below] += predictions[below] - knots[0]
    found[above] += (predictions[above] - knots[-1]) * growth
    return found
