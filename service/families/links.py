"""A link turns a mean into a score, which is linear in θ. Its inverse turns a score back."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, logit

from service.blocks import Floats
from service.expressions import Expression, call, shared

# Past this score, 1 + eᶻ is eᶻ to the last digit, so capping it changes no probability.
MAX_LOG_ODDS = 40.0
LOG2_E = math.log2(math.e)


@dataclass(frozen=True)
class Link:
    name: str
    score: Callable[[Floats], Floats]
    mean: Callable[[Floats], Floats]
    # `mean`, for exports.
    formula: Callable[[Expression], Expression]
    # What e to the power of an entry of θ is called, if it means anything.
    ratio: str | None = None


def quick_exp(scores: Floats, out: Floats | None = None) -> Floats:
    """Twice as quick as `np.exp` without AVX-512. It errs as a score's last digit would make it."""
    exponents: Floats = np.multiply(scores, LOG2_E, out=out)
    return np.exp2(exponents, out=exponents)


def _logistic(score: Expression) -> Expression:
    odds = shared(call("exp", call("least", score, MAX_LOG_ODDS)))
    return odds / (odds + 1.0)


IDENTITY = Link("identity", np.asarray, np.asarray, lambda score: score)
LOG = Link("log", np.log, np.exp, partial(call, "exp"), "rate_ratio")
LOGIT = Link("logit", logit, expit, _logistic, "odds_ratio")
