"""The covariance of θ from the rows' own slopes, which holds whatever their noise and weights."""

from functools import partial

import numpy as np

from service.blocks import Block, Floats
from service.descent.mean_loss import MeanLoss
from service.families import Family


def sandwich_root(loss: MeanLoss, theta: Floats, bread: Floats) -> Floats:
    """An R with RRᵀ = H⁻¹·M·H⁻¹, where H⁻¹ = bread·breadᵀ and M sums squared row gradients."""
    measure = partial(_squared_gradients, loss.family, loss.basis.coefficients(theta))
    meat = loss.basis.pull_gram(loss.source.reduce(measure))
    values, vectors = np.linalg.eigh(bread.T @ meat @ bread)
    return np.asarray(bread @ vectors * np.sqrt(values.clip(0)) / loss.extent.weight)


def _squared_gradients(family: Family, coefficients: Floats, block: Block) -> Floats:
    slopes = block.weighted(family.losses_and_slopes(block.targets, block.scores(coefficients))[1])
    if block.counts is not None:
        slopes = slopes / np.sqrt(block.counts)  # The rows that a count stands for are independent.
    if slopes.ndim == 1:
        return block.design.gram(slopes**2)
    size = len(slopes) * block.design.width
    meat = np.zeros((size, size))
    for rows, slab in block.design.slabs():
        stacked = (slopes[:, None, rows] * slab).reshape(size, -1)
        meat += np.dot(stacked, stacked.T)
    return meat
