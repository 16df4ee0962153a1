"""Whole jobs for counts and costs, over HTTP, against glum and scikit-learn's Newton solver.

    python -m benchmarks.families freMTPL2freq.csv [poisson] [gamma] [tweedie] [1] [10]

The file has the 678,013 French motor policies of CASdatasets (Christophe Dutang and Arthur
Charpentier, GPL 2 or later), and is not in this repository. It holds no amounts, so the costs are
drawn here. At ten times the size, each policy's outcomes are drawn ten times.

Theta's time runs from the job's submission to the fetched model, with metrics and standard errors.
Peers start from a pandas frame of strings and numbers, and only encode it and fit.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressor, TweedieDistribution
from sklearn.compose import make_column_transformer
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.harness import print_table, service, watched
from benchmarks.jobs import Bench, timed

NUMBERS = ["VehPower", "VehAge", "DrivAge", "BonusMalus", "Density"]
CATEGORIES = ["Area", "VehBrand", "VehGas", "Region"]
FEATURES = NUMBERS + CATEGORIES
POWERS = {"poisson": 1, "gamma": 2, "tweedie": 1.5}


def policies(path, family, copies):
    table, random = pd.read_csv(path), np.random.default_rng(0)
    table = pd.concat([table] * copies, ignore_index=True)
    claims = table.ClaimNb.to_numpy()
    if copies > 1:
        claims = random.poisson(0.03 * table.Exposure * np.exp(table.BonusMalus / 50))
    size = 1500 * np.exp(table.VehPower / 20 - table.DrivAge / 200 + 0.2 * (table.Area == "F"))
    shapes = {"poisson": None, "gamma": np.ones(len(table)), "tweedie": claims}[family]
    y = claims if shapes is None else random.gamma(1.5 * shapes, size / 1.5)
    return table[[*FEATURES, "Exposure"]].assign(y=y)


def with_glum(table, power):
    x = table[FEATURES].astype(dict.fromkeys(CATEGORIES, "category"))
    peer = GeneralizedLinearRegressor(
        family=TweedieDistribution(power), link="log", alpha=0, drop_first=True
    )
    offset = np.log(table.Exposure.to_numpy())
    peer.fit(x, table.y, offset=offset)
    return lambda: peer.predict(x, offset=offset)


def with_scikit_learn(table, power):
    columns = make_column_transformer(
        (StandardScaler(), NUMBERS), (OneHotEncoder(drop="first"), CATEGORIES)
    )
    regressor = TweedieRegressor(power=power, link="log", alpha=0, solver="newton-cholesky")
    # It has no offsets. Rates with these weights have the same optimum.
    weights = {"tweedieregressor__sample_weight": table.Exposure ** (2 - power)}
    peer = make_pipeline(columns, regressor).fit(table, table.y / table.Exposure, **weights)
    return lambda: peer.predict(table) * table.Exposure


def case(bench, path, family, copies):
    table, power, repeats = policies(path, family, copies), POWERS[family], 5 if copies == 1 else 2
    dataset = bench.upload(table)
    options = {"family": family, "exposure": "Exposure", "validation": "none"}
    ours, model = timed(lambda: bench.train(dataset, **options), repeats)
    peak = watched(bench.theta.processes, lambda: bench.train(dataset, **options), max)[2]
    peers = {
        name: timed(lambda fit=fit: fit(table, power), repeats)
        for name, fit in (("glum", with_glum), ("scikit-learn", with_scikit_learn))
    }
    theirs, predicted = min(peers.values(), key=lambda peer: peer[0])
    excess = mean_tweedie_deviance(table.y, predicted(), power=power) / (2 * model["cost"]) - 1
    seconds = [seconds for seconds, _ in peers.values()]
    return f"{family}, {len(table):,} rows", *seconds, ours, theirs / ours, f"{excess:.0e}", peak


def main(path, *chosen):
    warnings.simplefilter("ignore")
    families = [family for family in POWERS if family in chosen] or POWERS
    sizes = [copies for copies in (1, 10) if str(copies) in chosen] or (1, 10)
    with service() as theta, tempfile.TemporaryDirectory() as folder:
        bench = Bench(theta, Path(folder))
        rows = [case(bench, path, family, copies) for copies in sizes for family in families]
    header = ["Case", "glum s", "scikit-learn s", "Theta s", "Ratio", "Peer's excess", "Peak MB"]
    print_table(header, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
