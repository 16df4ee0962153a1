"""For each registered family: an instance, and a way to draw targets from its scores."""

import numpy as np
import pytest

from service.blocks import Block, Design
from service.families import FAMILIES
from service.families.binomial import Binomial
from service.families.gaussian import Gaussian
from service.families.multinomial import Multinomial

EXAMPLES = {
    Gaussian: (Gaussian(), lambda random, z: z + random.normal(size=z.shape)),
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
