"""A link turns a mean into a score, which is linear in θ. Its inverse turns a score back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from service.blocks import Floats

# Past this score, 1 + eᶻ is eᶻ to the last digit, so capping it changes no probability.
MAX_LOG_ODDS = 40.0


@dataclass(frozen=True)
class Link:
    name: str
    score: Callable[[Floats], Floats]
    mean: Callable[[Floats], Floats]
    # What e to the power of an entry of θ is called, if it means anything.
    ratio: str | None = None


IDENTITY = Link("identity", np.asarray, np.asarray)
LOG = Link("log", np.log, np.exp, "rate_ratio")
LOGIT = Link("logit", logit, expit, "odds_ratio")
