"""Whole jobs on real tables, over HTTP, against the faster of glum and scikit-learn.

    python -m benchmarks.tables FOLDER [plain] [default] [NAME…]

The tables are not in this repository. FOLDER has them as CSV, each with a target `y`.

Theta's time runs from the job's submission to the fetched model. Peers have their libraries
imported and start from a pandas frame of strings and numbers, which they encode and fit.
"""

import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressor
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.harness import print_table, service
from benchmarks.jobs import Bench, timed

# Peers need a trace of ridge where levels are collinear or separate the classes.
TRACE = 1e-4
AMPLE_ROWS = 200_000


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


def with_scikit_learn(x, y, has_classes):
    logistic = LogisticRegression(alpha=TRACE, solver="newton-cholesky")
    last = logistic if has_classes else Ridge(TRACE, solver="cholesky")
    return make_pipeline(encoder(x, is_dense=not has_classes), last).fit(x, y)


def with_search(x, y, has_classes):
    logistic = LogisticRegressionCV(
        alphas=np.logspace(3, -3, 7), cv=3, scoring="neg_log_loss", solver="newton-cholesky"
    )
    last = logistic if has_classes else RidgeCV(np.logspace(-3, 4, 8))
    return make_pipeline(encoder(x, is_dense=not has_classes), last).fit(x, y)


SUITES = {
    "plain": ({"validation": "none"}, {"glum": with_glum, "scikit-learn": with_scikit_learn}),
    "default": ({}, {"scikit-learn": with_search}),
}


def case(bench, path, options, peers):
    table = pd.read_csv(path)
    x, y, has_classes = table.drop(columns="y"), table.y, table.y.nunique() == 2
    y = (y == y.max()).astype(float) if has_classes else y
    dataset, repeats = bench.upload(table), 5 if len(table) < AMPLE_ROWS else 2
    ours, model = timed(lambda: bench.train(dataset, **options), 5)
    seconds = {}
    for name, fit in peers.items():
        with suppress(np.linalg.LinAlgError):
            seconds[name] = timed(lambda fit=fit: fit(x, y, has_classes), repeats)[0]
    peer = min(seconds, key=seconds.get)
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
