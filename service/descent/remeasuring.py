"""A Gram matrix has half the digits of its rows. A second pass gets the other half back."""

from collections.abc import Callable

import numpy as np

from service.blocks import Floats
from service.descent.inverse import WEAK, cholesky

# Below this length a direction is rounding error, which must not be scaled up into the others.
SHORTEST = 1e-13

# For directions V, one to a row, gives V·G and V·G·Vᵀ from the rows themselves and not from G.
Along = Callable[[Floats], tuple[Floats, Floats]]


def sound_root(gram: Floats) -> Floats | None:
    """The triangular root, if `gram` has no weak direction."""
    return cholesky(gram, WEAK / max(len(gram), 1))


def remeasured_root(gram: Floats, along: Along) -> Floats:
    """An R with RᵀR = G that is as accurate as a QR of the rows."""
    used = gram.diagonal() > 0
    scale = np.sqrt(np.where(used, gram.diagonal(), 0))
    values, vectors = np.linalg.eigh(gram[np.ix_(used, used)] / scale[used] / scale[used, None])
    directions = np.zeros((len(values), len(gram)))
    directions[:, used] = vectors.T / scale[used]

    rotated, weak = np.diag(values), values < WEAK * values.max(initial=0)
    if weak.any():
        across, within = along(directions[weak])
        rotated[weak] = across @ directions.T
        rotated[:, weak] = rotated[weak].T
        rotated[np.ix_(weak, weak)] = within

    lengths = np.sqrt(np.maximum(rotated.diagonal(), SHORTEST**2))
    values, mixing = np.linalg.eigh(rotated / np.outer(lengths, lengths))
    root = np.sqrt(np.maximum(values, 0))[:, None] * mixing.T * lengths
    return np.asarray(root @ directions * scale**2)
