"""The fit against the fastest of scikit-learn's solvers and glum, to the same final cost.

    python -m benchmarks.fits [word ...]    # only the cases whose names hold a word

Peers get standardised columns in memory, in the layout that they prefer. Each side runs at the
loosest tolerance, in powers of ten, that brings it within 1e-9 of the least cost.
"""

import sys
import tempfile
import warnings
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import glum
import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import logsumexp
from sklearn import linear_model
from threadpoolctl import threadpool_limits

from benchmarks.harness import best_time, print_table, service
from service.blocks.runners import CORES, Threads, pool
from service.descent.history import History
from service.descent.penalty import Penalty
from service.table import ReadOptions, StoredTable, ingest
from service.training.options import Options
from service.training.roles import assign_roles
from service.training.solver import Solver
from service.training.training_set import load

SAME_COST = 1e-9
TOLERANCES = [10.0**-digits for digits in range(2, 13)]


@dataclass(frozen=True)
class Case:
    name: str
    rows: int
    width: int
    classes: int = 0
    l2: float = 0
    l1: float = 0
    levels: int = 0
    # The share of each column's variance that all columns have in common.
    correlation: float = 0.5
    over_http: bool = False


CASES = [
    Case("logistic 1,000,000 × 20", 10**6, 20, 2, over_http=True),
    Case("logistic 200,000 × 200", 200_000, 200, 2, over_http=True),
    Case("linear 1,000,000 × 20", 10**6, 20),
    Case("linear 200,000 × 200", 200_000, 200),
    Case("softmax, 10 classes, 200,000 × 20", 200_000, 20, 10, l2=1),
    Case("elastic net, linear 200,000 × 100", 200_000, 100, l2=2000, l1=5000),
    Case("elastic net, logistic 200,000 × 100", 200_000, 100, 2, l2=500, l1=1000),
    Case("logistic 500,000 × 10 + 5,000 levels", 500_000, 10, 2, l2=1, levels=5000),
    Case("small logistic 2,000 × 10", 2000, 10, 2),
    Case("small linear 2,000 × 10", 2000, 10),
    Case("logistic 300,000 × 50, correlation 0.99", 300_000, 50, 2, correlation=0.99),
    Case("logistic 300,000 × 50, independent", 300_000, 50, 2, correlation=0),
    Case("logistic 20,000 × 1,000", 20_000, 1000, 2, l2=10),
    Case("logistic 5,000,000 × 3", 5 * 10**6, 3, 2),
    Case("linear 500,000 × 10 + 5,000 levels", 500_000, 10, l2=1, levels=5000),
]


def generate(case):
    """The table for Theta, and the same rows as the peers' X and y."""
    random = np.random.default_rng(case.rows + case.width)
    x = random.normal(size=(case.rows, case.width)) * np.sqrt(1 - case.correlation)
    x += random.normal(size=(case.rows, 1)) * np.sqrt(case.correlation)
    x = (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)
    scores = x @ random.normal(size=(case.width, max(case.classes, 1))) / np.sqrt(case.width)
    table = pl.DataFrame(x, orient="row")
    if case.levels:
        codes = random.integers(case.levels, size=case.rows)
        scores += random.normal(0, 0.5, (case.levels, scores.shape[1]))[codes]
        table = table.with_columns(shop=np.char.add("s", np.char.zfill(codes.astype(str), 5)))
        x = sparse.hstack([x, sparse.eye_array(case.levels, format="csr")[codes, 1:]], format="csr")
    if case.classes:
        y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    else:
        y = scores[:, 0] + random.normal(size=case.rows)
    return table.with_columns(y=y), x, y


def peers(case, x):
    """Each as a name, a function from a tolerance to an estimator, and its X."""
    strength = case.l1 + case.l2
    shared = {"l1_ratio": case.l1 / (strength or 1), "max_iter": 10_000}
    by_column = x.tocsc() if case.levels else np.asfortranarray(x)
    if case.classes:
        make = partial(linear_model.LogisticRegression, alpha=strength, **shared)
        solvers = ["saga"] if case.l1 else ["lbfgs", "newton-cg", "newton-cholesky"]
    else:
        make, solvers = partial(linear_model.Ridge, case.l2), ["sparse_cg", "lsqr", "cholesky"]
    if case.classes < 3:
        family = "binomial" if case.classes else "normal"
        options = {"family": family, "alpha": strength / case.rows, **shared}
        yield (
            "glum",
            lambda tol: glum.GeneralizedLinearRegressor(gradient_tol=tol, **options),
            by_column,
        )
    if case.l1 and not case.classes:
        net = partial(linear_model.ElasticNet, strength / case.rows, precompute=True, **shared)
        yield "ElasticNet", lambda tol: net(tol=tol), by_column
        return
    for solver in solvers:
        if not (case.levels and "cholesky" in solver):
            for layout in (x, by_column):
                yield solver, lambda tol, solver=solver: make(solver=solver, tol=tol), layout


def cost_of(case, estimator, x, y):
    slopes = np.atleast_2d(estimator.coef_)
    scores = x @ slopes.T + estimator.intercept_
    if case.classes > 2:
        losses = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    else:
        z = scores[:, 0]
        losses = np.logaddexp(0, z) - y * z if case.classes else (z - y) ** 2 / 2
    return losses.mean() + (case.l2 * (slopes**2).sum() / 2 + case.l1 * abs(slopes).sum()) / len(y)


def time_to_reach(least, fit, cost, repeats, to_beat=np.inf):
    for tolerance in TOLERANCES:
        fitted = []
        once = best_time(lambda: fitted.append(fit(tolerance)), 1)  # noqa: B023
        if once > 2 * to_beat:
            break
        if cost(fitted[0]) <= least * (1 + SAME_COST):
            return min(once, best_time(partial(fit, tolerance), repeats))
    return np.inf


def fastest_peer(case, x, y, least, repeats):
    best = np.inf, None
    with threadpool_limits(CORES), warnings.catch_warnings(action="ignore"):
        for name, make, layout in sorted(
            peers(case, x), key=lambda peer: peer[0] == "glum" and not case.l1
        ):
            fit = lambda tol, make=make, layout=layout: make(tol).fit(layout, y)  # noqa: E731
            seconds = time_to_reach(least, fit, lambda e: cost_of(case, e, x, y), repeats, best[0])
            best = min(best, (seconds, name), key=lambda found: found[0])
    return best


def solver_alone(case, file, options):
    """A function from a tolerance to Theta's solution, and one plain read of its blocks."""
    description = ingest(file, file.with_name("table"), ReadOptions(), 2**40)
    options = Options(target="y", **options)
    roles = assign_roles(options, description)
    data = load(StoredTable(file.with_name("table")), roles, options, None, Threads(), np.inf)
    scaling, ones = Solver(options, data).best_scaling, np.ones(data.plan.width)

    def fit(tolerance):
        solver = Solver(replace(options, tolerance=tolerance), data)
        solver.best_scaling = scaling
        return solver.repeat(replace(data.problem), Penalty(case.l2, case.l1), History())

    return fit, lambda: data.problem.source.reduce(lambda block: block.design.scores(ones)[0])


def whole_job(file, options):
    with service() as theta:
        dataset = theta.upload(file)
        return best_time(lambda: theta.model(theta.job(dataset, "y", **options)), 5)


def measure(case, folder):
    table, x, y = generate(case)
    table.write_parquet(file := folder / "upload", compression="uncompressed")
    task = "classification" if case.classes else "regression"
    options = {"task": task, "l2": case.l2, "l1": case.l1, "validation": "none"}
    fit, read = solver_alone(case, file, options)
    least, repeats = fit(None).outcome.last.cost, 200 if case.rows < 10_000 else 4
    ours = time_to_reach(least, fit, lambda solution: solution.outcome.last.cost, repeats)
    default, one_read = best_time(partial(fit, None), repeats), best_time(read, 10)
    job = whole_job(file, options) if case.over_http else None
    theirs, peer = fastest_peer(case, x, y, least, repeats)
    yield (
        case.name,
        peer,
        1000 * theirs,
        1000 * ours,
        theirs / ours,
        theirs / default,
        ours / one_read,
    )
    if job:
        yield (
            "… as a whole job over HTTP",
            peer,
            1000 * theirs,
            1000 * job,
            None,
            theirs / job,
            job / one_read,
        )


def main(words):
    pool()
    rows = []
    for case in CASES:
        if not words or any(word in case.name for word in words):
            with tempfile.TemporaryDirectory() as folder:
                rows += measure(case, Path(folder))
    header = [
        "Case",
        "Fastest peer",
        "Peer ms",
        "Theta ms",
        "Ratio",
        "At default tolerance",
        "Reads",
    ]
    print_table(header, rows)


if __name__ == "__main__":
    main(sys.argv[1:])
