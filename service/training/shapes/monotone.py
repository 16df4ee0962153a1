"""Values on a grid that may only rise, or only fall, along some of its axes."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from service.blocks import Floats
from service.training.shapes.priors import Prior


def rises(prior: Prior) -> csr_array:
    """From its values to the differences that must not be negative."""
    return vstack(list(_rises(prior)), format="csr")


def _rises(prior: Prior) -> Iterator[csr_array]:
    points = np.arange(len(prior.positions)).reshape(prior.sizes)
    each = eye_array(points.size, format="csr")
    for axis, direction in enumerate(prior.directions):
        if direction:
            line = np.moveaxis(points, axis, 0)
            yield (each[line[1:].ravel()] - each[line[:-1].ravel()]) * direction


def enforced(prior: Prior, values: Floats) -> Floats:
    """Removes what a penalty leaves. A running maximum along one axis keeps the other's order."""
    grid = values.reshape(prior.sizes)
    for axis, direction in enumerate(prior.directions):
        if direction:
            signed = grid * direction
            from_above = np.flip(np.minimum.accumulate(np.flip(signed, axis), axis), axis)
            grid = (np.maximum.accumulate(signed, axis) + from_above) / 2 * direction
    return grid.ravel()
