"""One block's share of a Hessian. With no coefficients, every row has a curvature of 1."""

import numpy as np

from service.blocks import Block, Design, Floats
from service.families import Family

MIN_CURVATURE_PER_SLOPE = 0.25


def hessian_products(
    family: Family, coefficients: Floats, changes: Floats, block: Block
) -> tuple[Floats, Floats]:
    """V·H and V·H·Vᵀ, for the changes V in the coefficients."""
    flat, design = changes.reshape(-1, changes.shape[-1]), block.design
    moves = design.scores(flat).reshape(*changes.shape[:-1], block.rows)
    slopes = block.weighted(
        family.hessian_product(block.targets, block.scores(coefficients), moves)
    )
    within = np.dot(slopes.reshape(len(changes), -1), moves.reshape(len(changes), -1).T)
    return design.sums(slopes.reshape(len(flat), -1)), within


def whole_curvature(family: Family, coefficients: Floats | None, block: Block) -> Floats:
    if coefficients is None:
        return block.design.gram(block.weights)
    return family.hessian(block, block.scores(coefficients))


def _cautious_curvatures(family: Family, coefficients: Floats, block: Block) -> Floats:
    """For a Hessian that is not exact. A row on the wrong side has a slope but hardly any
    curvature, so a rare class or word in it would take a wild step.
    """
    scores = block.scores(coefficients)
    curvatures = family.curvatures(block.targets, scores)
    if family.task == "classification":
        slopes = np.abs(family.losses_and_slopes(block.targets, scores)[1])
        curvatures = np.maximum(curvatures, MIN_CURVATURE_PER_SLOPE * slopes)
    return block.weighted(curvatures)


def own_curvatures(family: Family, coefficients: Floats | None, block: Block) -> Floats:
    """Each output's, as if it were alone."""
    if coefficients is None:
        return block.design.gram(block.weights)[None]
    return np.array([*map(block.design.gram, _cautious_curvatures(family, coefficients, block))])


def partial_curvature(
    family: Family, coefficients: Floats | None, with_core: bool, is_standard: bool, block: Block
) -> tuple[Floats, Floats]:
    design, curvatures = block.design, block.row_weights[None]
    if coefficients is not None:
        curvatures = np.atleast_2d(_cautious_curvatures(family, coefficients, block))
    core = Design(design.dense if with_core else design.dense[:0])
    grams = np.array([core.gram(np.asarray(row)) for row in curvatures])
    if not is_standard:
        return grams, design.squares(curvatures)
    squares = Design(design.dense[:1], design.sparse).squares(curvatures)
    return grams, np.insert(squares, np.ones(len(design.dense) - 1, np.intp), 0, axis=1)
