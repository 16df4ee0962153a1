"""Whole jobs on real tables, over HTTP, against the faster of glum and scikit-learn.

    python -m benchmarks.tables FOLDER [plain] [default] [NAME…]

The tables are not in this repository. FOLDER has them as CSV, each with a target `y`.

Theta's time runs from the job's submission to the fetched model. Peers have their libraries
imported and start from a pandas frame of strings and numbers, which they encode and fit. The sides
take turns, and each one's best time counts. A `y` of words or of two values has classes.
"""

import sys
import tempfile
import time
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressor
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.files import BLAS_SPIN_SECONDS
from benchmarks.harness import best_time, print_table, service
from benchmarks.jobs import Bench

# Peers need a trace of ridge where levels are collinear or separate the classes.
TRACE = 1e-4
# A side has no further turn once it has taken this long.
TURNS, AMPLE_SECONDS = 9, 3
# With more levels, a dense matrix takes gigabytes.
MAX_DENSE_LEVELS = 1000


def encoder(x, is_dense):
    numbers = list(x.select_dtypes("number"))
    filling = [SimpleImputer(add_indicator=True)] if x[numbers].isna().any(axis=None) else []
    return make_column_transformer(
        (make_pipeline(*filling, StandardScaler()), numbers),
        (OneHotEncoder(drop="first"), list(x.columns.drop(numbers))),
        sparse_threshold=0 if is_dense else 0.3,
    )


def with_glum(x, y, has_classes):
    numbers = x.select_dtypes("number")
    x = x.fillna(numbers.mean()).astype(dict.fromkeys(x.columns.drop(numbers.columns), "category"))
    family = "binomial" if has_classes else "normal"
    return GeneralizedLinearRegressor(
        family=family, alpha=TRACE / len(x), drop_first=True, cat_missing_method="convert"
    ).fit(x, y)


def is_wide(x):
    return x.select_dtypes(exclude="number").nunique().sum() > MAX_DENSE_LEVELS


def with_scikit_learn(x, y, has_classes):
    logistic = LogisticRegression(alpha=TRACE, solver="newton-cholesky")
    last = logistic if has_classes else Ridge(TRACE, solver="cholesky")
    return make_pipeline(encoder(x, is_dense=not has_classes), last).fit(x, y)


def with_conjugate_gradients(x, y, has_classes):
    return make_pipeline(encoder(x, is_dense=False), Ridge(TRACE, solver="sparse_cg")).fit(x, y)


def with_search(x, y, has_classes):
    logistic = LogisticRegressionCV(
        alphas=np.logspace(3, -3, 7), cv=3, scoring="neg_log_loss", solver="newton-cholesky"
    )
    last = logistic if has_classes else RidgeCV(np.logspace(-3, 4, 8))
    return make_pipeline(encoder(x, is_dense=not has_classes), last).fit(x, y)


def plain_peers(x, y, has_classes):
    if has_classes and y.nunique() > 2:
        return {"scikit-learn": with_scikit_learn}
    is_sparse = is_wide(x) and not has_classes
    return {
        "glum": with_glum,
        "scikit-learn": with_conjugate_gradients if is_sparse else with_scikit_learn,
    }


SUITES = {
    "plain": ({"validation": "none"}, plain_peers),
    "default": ({}, lambda *_: {"scikit-learn": with_search}),
}


def take_turns(sides):
    """The best time of each side that can be fitted."""
    times = {name: [] for name in sides}
    for _ in range(TURNS):
        for name, action in sides.items():
            if sum(times[name]) < AMPLE_SECONDS:
                with suppress(np.linalg.LinAlgError):
                    times[name].append(best_time(action, 1))
        time.sleep(BLAS_SPIN_SECONDS)
    return {name: min(own) for name, own in times.items() if own}


def case(bench, path, options, peers):
    table = pd.read_csv(path)
    x, y = table.drop(columns="y"), table.y
    has_classes = y.nunique() == 2 or not pd.api.types.is_numeric_dtype(y)
    y = (y == y.max()).astype(float) if y.nunique() == 2 else y
    train = partial(bench.train, bench.upload(table), **options)
    model = train()
    fits = {name: partial(fit, x, y, has_classes) for name, fit in peers(x, y, has_classes).items()}
    seconds = take_turns({"Theta": train, **fits})
    ours, peer = seconds.pop("Theta"), min(seconds, key=seconds.get)
    sizes = f"{len(table):,}", f"{len(model['terms']):,}"
    return (
        path.name.split(".")[0],
        *sizes,
        peer,
        1e3 * seconds[peer],
        1e3 * ours,
        seconds[peer] / ours,
    )


def main(folder, *chosen):
    warnings.simplefilter("ignore")
    paths = sorted(Path(folder).glob("*.csv*"), key=lambda path: path.stat().st_size)
    paths = [path for path in paths if path.name.split(".")[0] in chosen] or paths
    with service() as theta, tempfile.TemporaryDirectory() as scratch:
        for suite in [name for name in SUITES if name in chosen] or SUITES:
            rows = [case(Bench(theta, Path(scratch)), path, *SUITES[suite]) for path in paths]
            mean = float(np.exp(np.log([row[-1] for row in rows]).mean()))
            header = [f"A {suite} job", "Rows", "Terms", "Peer", "Peer ms", "Theta ms", "Ratio"]
            print_table(header, [*rows, ("Geometric mean", *[None] * 5, mean)])


if __name__ == "__main__":
    main(*sys.argv[1:])
