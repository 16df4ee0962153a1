"""Curves and pairs on real tables, over HTTP, against LightGBM in the same run.

    python -m benchmarks.shapes FOLDER [large]

The tables are not in this repository. FOLDER has them as CSV with a target `y`, and an index.json
that lists each one's `file`, `task`, `train_rows`, and under `loss` that of InterpretML's `ebm`.
The first rows train and the rest test. A loss is the squared error or the log loss.

Theta's time is that of a whole job, with validation and the diagnosis. LightGBM's is that of one
fit at a rate of 0.05, stopped early on 15% of the training rows.
"""

import json
import sys
import tempfile
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn import metrics

from benchmarks.harness import print_table, service, synthetic, watched
from benchmarks.jobs import Bench, timed


def boosted(task, table, rows):
    x = table.drop(columns="y")
    x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
    x.columns, y, cut = [f"x{j}" for j in range(x.shape[1])], table.y, int(0.85 * rows)
    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    peer = kind(n_estimators=5000, learning_rate=0.05, verbose=-1)
    stop = {"eval_set": [(x[cut:rows], y[cut:rows])]}
    seconds, _ = timed(
        lambda: peer.fit(
            x[:cut], y[:cut], callbacks=[lightgbm.early_stopping(50, verbose=False)], **stop
        ),
        1,
    )
    if task == "regression":
        return seconds, metrics.mean_squared_error(y[rows:], peer.predict(x[rows:]))
    return seconds, metrics.log_loss(y[rows:], peer.predict_proba(x[rows:]))


def real_table(bench, folder, entry):
    table, rows = pd.read_csv(folder / entry["file"]), entry["train_rows"]
    dataset = bench.upload(table[:rows])
    seconds, model = timed(lambda: bench.train(dataset, shape="auto"), 1)
    scored = (bench.score(each, table[rows:]) for each in (model, bench.train(dataset)))
    ours, line = (each["rmse"] ** 2 if "rmse" in each else each["log_loss"] for each in scored)
    their_seconds, theirs = boosted(entry["task"], table, rows)
    ratios = ours / line, ours / entry["loss"]["ebm"], ours / theirs
    return entry["file"].split(".")[0], f"{rows:,}", *ratios, seconds, their_seconds


def large(bench, rows):
    table = synthetic(rows, 20, "regression").to_pandas()
    x = (table - table.mean()) / table.std()
    dataset = bench.upload(table.assign(y=table.y + np.sin(2 * x.x0) + x.x1 * x.x2 + abs(x.x3)))
    model, *used = watched(bench.theta.processes, lambda: bench.train(dataset, shape="auto"), max)
    return f"{rows:,} × 20", *used, model["metrics"]["validation"]["rmse"]


def main(folder, *chosen):
    warnings.simplefilter("ignore")
    with service() as theta, tempfile.TemporaryDirectory() as scratch:
        bench, folder = Bench(theta, Path(scratch)), Path(folder)
        if chosen:
            found = [large(bench, rows) for rows in (250_000, 10**6)]
            return print_table(["Table", "Seconds", "Peak MB", "RMSE, where 1 is least"], found)
        entries = json.loads((folder / "index.json").read_text())
        found = [real_table(bench, folder, entry) for entry in entries]
    figures = np.array([row[2:] for row in found])
    means, totals = np.exp(np.log(figures[:, :3]).mean(axis=0)), figures[:, 3:].sum(axis=0)
    header = ["Table", "Rows", "÷ linear", "÷ EBM", "÷ LightGBM", "Theta s", "LightGBM s"]
    return print_table(header, [*found, ("All", "", *means.tolist(), *totals.tolist())])


if __name__ == "__main__":
    main(*sys.argv[1:])
