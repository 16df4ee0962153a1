"""From a file to the first prediction, and the upload of every format at two sizes.

    python -m benchmarks.files [word ...]    # only the formats whose names hold a word
    python -m benchmarks.files --tables FOLDER

A folder holds CSV files with a header, plain or gzipped. `y`, or else the last column, is learned.

The script of Polars and scikit-learn runs in this process with its imports done, and reads the
file from disk. Theta's time includes the upload and making the dataset durable.
"""

import argparse
import gzip
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.harness import best_time, curl, print_table, service, synthetic, watched
from tests.running import ok

PEERS = {
    "regression": LinearRegression,
    "classification": lambda: make_pipeline(StandardScaler(), LogisticRegression(alpha=0)),
}
# The script's idle BLAS threads keep the cores busy for a while, which must not count for Theta.
BLAS_SPIN_SECONDS = 0.15
# For tables with categories, whose one-hot columns need a penalty.
MIXED_PEERS = {
    "regression": lambda: Ridge(solver="cholesky"),
    "classification": lambda: LogisticRegression(solver="newton-cholesky"),
}


def numbers(rows):
    return synthetic(rows, 20, "regression")


def categories(rows):
    random = np.random.default_rng(0)
    counts = [2, 5, 10, 50, 100, 1_000, 10_000, 50_000]
    codes = pl.DataFrame({f"of {count}": random.integers(count, size=rows) for count in counts})
    return codes.select(pl.format("level {}", name).alias(name) for name in codes.columns)


def write_gzip(table, path):
    path.write_bytes(gzip.compress(table.write_csv().encode(), 1))


def write_xlsx(table, path):
    with path.open("wb") as file:
        table.to_pandas().to_excel(file, index=False, engine="openpyxl")


# Each format's usual number of rows, its table, and its writer.
FORMATS = {
    "CSV": (100_000, numbers, pl.DataFrame.write_csv),
    "CSV, all quoted": (100_000, numbers, partial(pl.DataFrame.write_csv, quote_style="always")),
    "CSV, decimal commas": (
        100_000,
        numbers,
        partial(pl.DataFrame.write_csv, separator=";", decimal_comma=True),
    ),
    "CSV, 8 categories": (100_000, categories, pl.DataFrame.write_csv),
    "CSV, gzipped": (100_000, numbers, write_gzip),
    "JSON": (100_000, numbers, pl.DataFrame.write_json),
    "JSON Lines": (100_000, numbers, pl.DataFrame.write_ndjson),
    "Parquet": (100_000, numbers, pl.DataFrame.write_parquet),
    "xlsx": (10_000, numbers, write_xlsx),
}


def upload(theta, path):
    return curl(theta, "/v1/datasets", "-X", "POST", "-T", path)["id"]


def predict_with_theta(theta, path, row):
    model = theta.model(theta.job(upload(theta, path), "y", validation="none"))
    return theta.predict(model["id"], [row])["predictions"][0]


def predict_with_script(task, path):
    table = pl.read_csv(path)
    x = table.drop("y").to_numpy()
    return PEERS[task]().fit(x, table["y"].to_numpy()).predict(x[:1])[0]


def take_turns(theta, ours, theirs):
    """Each one's best time, and the speed-up."""
    turns = []
    for _ in range(7):
        # Like the script, Theta then starts with the memory that its last turn freed.
        for dataset in ok(theta.get("/v1/datasets"))["items"]:
            theta.delete(f"/v1/datasets/{dataset['id']}")
        turns.append([best_time(ours, 1), best_time(theirs, 1)])
        time.sleep(BLAS_SPIN_SECONDS)
    seconds, peer_seconds = np.min(turns, axis=0).tolist()
    return seconds, peer_seconds, peer_seconds / seconds


def with_dummies(table, numbers, words, y, task):
    filled = pl.col(numbers).fill_null(strategy="mean")
    x = table.select((filled - filled.mean()) / filled.std().clip(1e-12), *words)
    x = (x.to_dummies(words) if words else x).to_numpy()
    return MIXED_PEERS[task]().fit(x, y).predict(x[:1])


def with_pipeline(table, numbers, words, y, task):
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), words),
        # Ridge factors only a dense matrix.
        sparse_threshold=0.3 if task == "classification" else 0,
    )
    return make_pipeline(encoder, MIXED_PEERS[task]()).fit(table, y).predict(table.head(1))


def real_table(theta, path):
    """The scripts are told the types and the identifiers that Theta found."""
    dataset = ok(theta.post("/v1/datasets", data=path.read_bytes()))
    columns = dataset["columns"]
    schema = {c["name"]: pl.Float64 if c["type"] == "number" else pl.String for c in columns}
    target = "y" if "y" in schema else columns[-1]["name"]
    used = [c["name"] for c in columns if not c["identifier"] and c["name"] != target]
    numbers, words = ([n for n in used if schema[n] == kind] for kind in (pl.Float64, pl.String))
    row = dict(zip(schema, dataset["preview"][0], strict=True))
    task = theta.model(theta.job(dataset["id"], target, validation="none"))["task"]

    def ours():
        job = theta.job(theta.upload(path.read_bytes()), target, validation="none")
        return theta.predict(job["model"], [row])

    def theirs(fit):
        table = pl.read_csv(path, schema=schema, ignore_errors=True).drop_nulls(target)
        y = table[target] if task == "regression" else table[target].rank("dense")
        return fit(table, numbers, words, y.to_numpy(), task)

    scripts = [partial(theirs, fit) for fit in (with_dummies, with_pipeline)]
    fastest = min(scripts, key=partial(best_time, repeats=2))
    return path.name, f"{dataset['rows']:,}", task, *take_turns(theta, ours, fastest)


def real_tables(folder):
    with service() as theta:
        paths = sorted([*folder.glob("*.csv"), *folder.glob("*.csv.gz")])
        lines = [real_table(theta, path) for path in paths]
    mean = float(np.exp(np.log([line[-1] for line in lines]).mean()))
    header = ["A file to a prediction", "Rows", "Task", "Theta, s", "Script, s", "Speed-up"]
    print_table(header, [*lines, ["Geometric mean", *[None] * 4, mean]])


def first_prediction(task, path):
    table = synthetic(1_000_000, 20, task)
    table.write_csv(path)
    os.sync()
    with service() as theta:
        ours = partial(predict_with_theta, theta, path, table.row(0, named=True))
        theirs = partial(predict_with_script, task, path)
        np.testing.assert_allclose(ours(), theirs(), rtol=1e-6)
        return task, *take_turns(theta, ours, theirs)


def uploads(name, path):
    usual, make, write = FORMATS[name]
    for rows in (usual, 10 * usual):
        write(make(rows), path)
        with service() as theta:
            # Watching takes processor time, so it has an upload of its own.
            *_, peak = watched(theta.processes, partial(upload, theta, path), max)
            seconds = best_time(partial(upload, theta, path))
        yield name, f"{rows:,}", path.stat().st_size / 1e6, seconds, peak


def main(words):
    names = [name for name in FORMATS if not words or any(word in name for word in words)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        header = ["1,000,000 × 20 CSV to a prediction", "Theta, s", "Script, s", "Speed-up"]
        print_table(header, [first_prediction(task, path) for task in PEERS])
        header = ["Upload", "Rows", "File, MB", "Seconds", "Largest process, MB"]
        print_table(header, [line for name in names for line in uploads(name, path)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="*")
    parser.add_argument("--tables", type=Path)
    arguments = parser.parse_args()
    if arguments.tables:
        real_tables(arguments.tables)
    else:
        main(arguments.words)
