"""Few clusters and many are summed in different ways, to the same result."""

import numpy as np
import pytest
from scipy.sparse import random_array

from service.blocks import Block, Design, Source
from service.descent import kmeans


@pytest.mark.parametrize("clusters", [3, kmeans.MANY_CLUSTERS, 200])
@pytest.mark.parametrize("levels", [0, 6])
@pytest.mark.parametrize("weighted", [False, True])
def test_each_row_is_added_to_its_nearest_centre(clusters, levels, weighted):
    random, rows = np.random.default_rng(0), 1500
    sparse = random_array((rows, levels), density=0.3, format="csr", rng=random) if levels else None
    design = Design(np.vstack([np.ones(rows), random.uniform(-1, 1, (3, rows))]), sparse)
    block = Block(design, np.zeros(rows), random.random(rows) if weighted else None)
    x, weights = design.to_rows(), block.row_weights
    space = kmeans.Space(np.append(0, random.random(design.width - 1)))
    distances = (x[:, None] - x[:clusters]) ** 2 @ space.metric
    expected = np.zeros((clusters, design.width))
    np.add.at(expected, distances.argmin(axis=1), x * weights[:, None])

    sums, cost = kmeans.KMeans(Source.of([block]), space).assign(x[:clusters])
    assert sums == pytest.approx(expected)
    assert cost == pytest.approx(np.average(distances.min(axis=1), weights=weights))
    assert space.to_nearest(design, x[:clusters]) == pytest.approx(distances.min(axis=1), abs=1e-9)
