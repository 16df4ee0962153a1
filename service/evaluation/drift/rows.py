"""Encoded rows as they are counted, made from the arrays that predictions leave behind."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import vstack

from service.blocks import Design, Floats, Mask
from service.features.encoder import Encoded
from service.features.terms.term import MISSING, Indexes, Oddity
from service.model.model import Model
from service.model.prediction import Piece
from service.model.profile import Layout
from service.table import Chunk

# Of more rows than this, a random part stands for all: this many, or one in MAX_WEIGHT.
MAX_EXACT_ROWS, MAX_WEIGHT = 2048, 16


@dataclass
class Rows:
    design: Design
    # (columns, rows): the missing cells, or None if there are none.
    holes: Mask | None
    offsets: Floats | None
    # How many observations each row is.
    counts: Floats | None = None
    # How many rows each stands for, if they are a sample.
    weight: float = 1


def encode(model: Model, chunk: Chunk) -> Piece:
    """For rows that are not predicted, so that none is refused."""
    oddities: list[Oddity] = []
    with np.errstate(all="ignore"):
        encoded = model.encoder.encode(chunk, oddities)
        return encoded, oddities, model.exposure.offsets(chunk) if model.exposure else None


def joined(layout: Layout, pieces: Sequence[Piece], exact: bool = True) -> Rows:
    encodings, oddities, offsets = zip(*pieces, strict=True)
    encoded = _joined(encodings)
    rows, holes = encoded.dense.shape[1], None
    if any(oddities):
        holes, start = np.zeros((len(layout.wanted), rows), dtype=bool), 0
        for each, found in zip(encodings, oddities, strict=True):
            for code, column, marked, _ in found:
                if code == MISSING and len(marked):
                    holes[layout.places[column], start:][marked] = True
            start += each.dense.shape[1]
    logs = None if offsets[0] is None else np.concatenate(offsets)
    if exact or rows <= MAX_EXACT_ROWS:
        return Rows(encoded.design, holes, logs)
    size = max(MAX_EXACT_ROWS, rows // MAX_WEIGHT)
    chosen = np.sort(np.random.default_rng(rows).choice(rows, size, replace=False))
    return Rows(
        _taken(encoded, chosen).design,
        None if holes is None else holes[:, chosen],
        None if logs is None else logs[chosen],
        weight=rows / size,
    )


def _joined(parts: Sequence[Encoded]) -> Encoded:
    if len(parts) == 1:
        return parts[0]
    whole = replace(parts[0], dense=np.concatenate([part.dense for part in parts], axis=1))
    if whole.slots is not None:
        whole.slots = np.concatenate([p.slots for p in parts if p.slots is not None], axis=1)
    if whole.matrices:
        by_term = zip(*(part.matrices for part in parts), strict=True)
        whole.matrices = [vstack(matrices, format="csr") for matrices in by_term]
    if whole.shaped:
        places = np.concatenate([part.shaped[1] for part in parts if part.shaped], axis=1)
        whole.shaped = whole.shaped[0], places
    return whole


def _taken(encoded: Encoded, rows: Indexes) -> Encoded:
    slots, shaped = encoded.slots, encoded.shaped
    return Encoded(
        encoded.dense.take(rows, axis=1),
        None if slots is None else slots.take(rows, axis=1),
        encoded.slots_end,
        [matrix[rows] for matrix in encoded.matrices],
        shaped and (shaped[0], shaped[1].take(rows, axis=1)),
    )
