"""A value family with a log link, which neither exports nor plots have heard of."""

from dataclasses import replace

import numpy as np
from msgspec import structs
from scipy.special import xlogy

from service.families import links
from service.families.family import ValueFamily


class Counts(ValueFamily, frozen=True, tag="counts"):
    link = links.LOG

    def losses_and_slopes(self, targets, scores):
        means = np.exp(scores)
        return xlogy(targets, targets) - targets * scores - targets + means, means - targets

    def curvatures(self, targets, scores):
        return np.exp(scores)


def with_family(model, family):
    return replace(model, target=structs.replace(model.target, family=family))
