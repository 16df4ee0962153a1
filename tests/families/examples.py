"""For each registered family: an instance, and a way to draw targets from its scores."""

import numpy as np
import pytest
from scipy.special import expit

from service.blocks import Block, Design
from service.families import FAMILIES
from service.families.binomial import Binomial
from service.families.gamma import Gamma
from service.families.gaussian import Gaussian
from service.families.multinomial import Multinomial
from service.families.negative_binomial import NegativeBinomial
from service.families.poisson import Poisson
from service.families.proportion import Proportion
from service.families.tweedie import Tweedie

EXAMPLES = {
    Gaussian: (Gaussian(), lambda random, z: z + random.normal(size=z.shape)),
    Poisson: (Poisson(), lambda random, z: random.poisson(np.exp(z)) * 1.0),
    NegativeBinomial: (
        NegativeBinomial(0.5),
        lambda random, z: random.poisson(random.gamma(2, np.exp(z) / 2)) * 1.0,
    ),
    Gamma: (Gamma(), lambda random, z: random.gamma(3, np.exp(z) / 3)),
    Tweedie: (Tweedie(1.3), lambda random, z: random.gamma(2 * random.poisson(np.exp(z)), 0.5)),
    Proportion: (Proportion(), lambda random, z: random.binomial(6, expit(z)) / 6),
    Binomial: (Binomial(), lambda random, z: (z + random.logistic(size=z.shape) > 0) * 1.0),
    Multinomial: (
        Multinomial(4),
        lambda random, z: (z + random.gumbel(size=z.shape)).argmax(axis=0) * 1.0,
    ),
}
every_family = pytest.mark.parametrize("kind", FAMILIES, ids=lambda kind: kind.__name__)


def rows_of(kind, rows=200, width=4, seed=0):
    """The family, and a block with weights and offsets whose targets it could have made."""
    (family, draw), random = EXAMPLES[kind], np.random.default_rng(seed)
    design = Design(np.vstack([np.ones(rows), random.uniform(-1, 1, (width - 1, rows))]))
    offsets = random.normal(0, 0.2, rows)
    scores = design.scores(random.normal(size=(family.outputs, width)).squeeze()) + offsets
    return family, Block(design, draw(random, scores), random.uniform(0.5, 2, rows), None, offsets)
