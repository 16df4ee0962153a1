"""Measures the importance of a model's parts on a sample of its training rows."""

from functools import partial

import numpy as np

from service.blocks import Block
from service.model.importance import measure
from service.model.model import Model
from service.model.rows import BlockEncoder
from service.model.target import NO_TARGET
from service.table import Chunk
from service.training.training_set import SAMPLE_ROWS, TrainingSet


def importance(model: Model, data: TrainingSet) -> list[float]:
    if model.target is None:
        return []
    if not (model.grids or model.target.denominator or data.class_factors is not None):
        return measure(model, data.sample)
    # The solver's rows lack the curves, or are weighted by more than the user's weights.
    encoder = BlockEncoder(model.encoder, NO_TARGET, data.weighting, None)
    share = min(SAMPLE_ROWS / data.problem.extent.rows, 1)
    return measure(model, Block.join(data.chunks.map(partial(_thinned, encoder, share)).gather()))


def _thinned(encoder: BlockEncoder, share: float, chunk: Chunk) -> Block:
    count = int(np.ceil(share * chunk.rows))
    rows = np.sort(np.random.default_rng(0).choice(chunk.rows, count, replace=False))
    return encoder(Chunk(count, {name: cells[rows] for name, cells in chunk.columns.items()}))
