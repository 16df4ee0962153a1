"""Correct digits on NIST's linear regression sets, over HTTP, beside statsmodels and scikit-learn.

    python -m benchmarks.digits FOLDER

FOLDER holds each of NIST's Statistical Reference Datasets as NAME.csv, with its target named y,
and expected.json, which maps each NAME to its "degree", "intercept", "theta" and "std_errors".
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

from benchmarks.harness import curl, print_table, service

CERTIFIED_DIGITS = 15


def digits(found, certified):
    """The fewest among the entries; by absolute error where the certified value is 0."""
    found, certified = np.array(found, dtype=float), np.array(certified)
    errors = np.abs(found - certified) / np.where(certified == 0, 1, np.abs(certified))
    return f"{max(-np.log10(max(errors.max(), 10.0**-CERTIFIED_DIGITS)), 0):.1f}"


def measure(theta, file, certified):
    shape = {name: certified[name] for name in ("degree", "intercept")}
    job = theta.job(theta.upload(file), "y", task="regression", l2=0, validation="none", **shape)
    terms = pd.DataFrame(curl(theta, f"/v1/models/{job['model']}/summary")["terms"])

    table = pd.read_csv(file, float_precision="round_trip").astype(float)
    x = np.hstack([table.drop(columns="y") ** k for k in range(1, shape["degree"] + 1)])
    ols = sm.OLS(table.y, sm.add_constant(x) if shape["intercept"] else x).fit()
    line = LinearRegression(fit_intercept=shape["intercept"]).fit(x, table.y)
    thetas = terms.estimate, ols.params, [*[line.intercept_] * shape["intercept"], *line.coef_]
    return (
        file.stem,
        *(digits(found, certified["theta"]) for found in thetas),
        *(digits(found, certified["std_errors"]) for found in (terms.std_error, ols.bse)),
    )


def main(folder):
    warnings.simplefilter("ignore")
    sets = json.loads((folder / "expected.json").read_text())
    with service() as theta:
        rows = [measure(theta, folder / f"{name}.csv", sets[name]) for name in sets]
    header = [
        "Set",
        "θ: Theta",
        "statsmodels",
        "scikit-learn",
        "Errors: Theta",
        "statsmodels",
    ]
    print_table(header, rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
