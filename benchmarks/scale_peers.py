"""scikit-learn's partial_fit and dask-glm, each set up as well as we know how."""

import time
from typing import NamedTuple

import dask
import dask.array as da
import numpy as np
import pyarrow.parquet as pq
from dask_glm import algorithms
from distributed import wait
from sklearn.linear_model import SGDClassifier

from benchmarks.large_files import PIECE_ROWS, WIDTH, read, read_piece

# Of constant rates from 0.0001 to 0.1, with and without averaging, this did best overall.
TUNED = {"learning_rate": "constant", "eta0": 0.003, "average": True, "penalty": None}
# dask-glm's lbfgs passes SciPy an argument that it no longer takes.
SOLVERS = {
    "newton": {},
    "admm": {"regularizer": "l2", "lamduh": 0, "max_iter": 20},
}


class Checkpoint(NamedTuple):
    rows: int
    seconds: float
    theta: np.ndarray


def unscaled(intercept, slopes, mean, sd):
    return np.append(intercept - slopes @ (mean / sd), slopes / sd)


def partial_fits(path, epochs, **options):
    """θ after each piece. The scaling comes from the first piece, so it costs no pass."""
    model, began, rows = SGDClassifier("log_loss", random_state=0, **options), time.monotonic(), 0
    for features, target in (piece for _ in range(epochs) for piece in read(path)):
        if not rows:
            mean, sd = features.mean(axis=0), features.std(axis=0)
        model.partial_fit((features - mean) / sd, target, classes=[0, 1])
        rows += len(target)
        theta = unscaled(model.intercept_[0], model.coef_[0], mean, sd)
        yield Checkpoint(rows, time.monotonic() - began, theta)


def held_on_cluster(path, pieces_per_block):
    """The file as standardised arrays in the workers' memory, with a first column of ones."""

    def block(first):
        file = pq.ParquetFile(path)
        pieces = [read_piece(file, first + index) for index in range(pieces_per_block)]
        return np.vstack([np.column_stack(piece) for piece in pieces])

    firsts = range(0, pq.ParquetFile(path).num_row_groups, pieces_per_block)
    shape = (pieces_per_block * PIECE_ROWS, WIDTH + 1)
    table = da.vstack([da.from_delayed(dask.delayed(block)(n), shape, float) for n in firsts])
    sample = read_piece(pq.ParquetFile(path), 0)[0]
    mean, sd = sample.mean(axis=0), sample.std(axis=0)
    features = table.map_blocks(
        lambda rows: np.column_stack([np.ones(len(rows)), (rows[:, :-1] - mean) / sd]), dtype=float
    )
    arrays = dask.persist(features, table[:, -1])
    wait(arrays)
    return *arrays, mean, sd


def dask_glm(solver, features, target, mean, sd):
    theta = getattr(algorithms, solver)(features, target, normalize=False, **SOLVERS[solver])
    return unscaled(theta[0], theta[1:], mean, sd)
