"""Whole jobs over HTTP against what a user would otherwise write, at equal quality.

    python -m benchmarks.jobs [descent] [default] [wide] [text] [kmeans]

Theta's time runs from the job's submission to the fetched model, and for text from the upload.
Peers have their libraries imported and, but for text, their table in memory.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

from benchmarks.harness import best_time, curl, print_table, service, synthetic


class Bench:
    def __init__(self, theta, folder):
        self.theta, self.file = theta, folder / "table"

    def upload(self, table):
        table.to_parquet(self.file)
        return self.theta.upload(self.file)

    def train(self, dataset, target="y", **options):
        return self.theta.model(self.theta.job(dataset, target, **options))

    def score(self, model, table):
        path, body = f"/v1/models/{model['id']}/score", f'{{"dataset": "{self.upload(table)}"}}'
        return curl(self.theta, path, "-d", body)["metrics"]


def timed(action, repeats=3):
    """The best time, and the last result."""
    results = []
    return best_time(lambda: results.append(action()), repeats), results[-1]


def descent(bench):
    table = synthetic(10**6, 20, "regression").to_pandas()
    x, y = table.drop(columns="y"), table.y.to_numpy()
    x = np.c_[np.ones(len(x)), (x - x.mean()) / x.std()]

    def loop():
        theta = np.zeros(21)
        for _ in range(1500):
            theta -= 0.01 * ((x @ theta - y) @ x) / len(y)
        return np.mean((x @ theta - y) ** 2) / 2

    dataset, options = bench.upload(table), {"learning_rate": 0.01, "iterations": 1500}
    ours, model = timed(lambda: bench.train(dataset, **options))
    theirs, cost = timed(loop, 1)
    yield (
        "1,500 `gd` steps, 1,000,000 × 20",
        "numpy loop",
        theirs,
        ours,
        "cost",
        cost,
        model["cost"],
    )


def mixed_table(rows, task):
    """Twelve numbers, two of them with holes, and four categories of 3 to 30 levels."""
    random, table = np.random.default_rng(1), synthetic(rows, 12, "regression").to_pandas()
    for count in (3, 5, 12, 30):
        codes = random.integers(count, size=rows)
        table[f"kind{count}"] = np.array([f"level {code}" for code in range(count)])[codes]
        table["y"] += random.normal(0, 0.4, count)[codes]
    for name in ("x0", "x1"):
        table.loc[random.random(rows) < 0.05, name] = np.nan
    return table if task == "regression" else table.assign(y=(table.y > 0.5).astype(int))


def pipeline(table, task):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (numbers, list(table.filter(regex="^x"))),
        (OneHotEncoder(handle_unknown="ignore"), list(table.filter(regex="^kind"))),
        sparse_threshold=0,
    )
    if task == "regression":
        return make_pipeline(columns, RidgeCV(np.logspace(-3, 4, 8)))
    strengths = np.logspace(3, -3, 7)
    return make_pipeline(
        columns, LogisticRegressionCV(alphas=strengths, cv=3, scoring="neg_log_loss")
    )


def held_out_loss(peer, x, y, task):
    if task == "regression":
        return "rmse", metrics.root_mean_squared_error(y, peer.predict(x))
    return "log_loss", metrics.log_loss(y, peer.predict_proba(x))


def default_job(bench, rows, task):
    table = mixed_table(rows + 50_000, task)
    seen, new = table[:rows], table[rows:]
    dataset = bench.upload(seen)
    ours, model = timed(lambda: bench.train(dataset))
    theirs, peer = timed(lambda: pipeline(seen, task).fit(seen, seen.y), 3 if rows < 10**6 else 1)
    figure, loss = held_out_loss(peer, new, new.y, task)
    name, found = type(peer[-1]).__name__, bench.score(model, new)[figure]
    return f"default {task}, {rows:,} rows", name, theirs, ours, figure, loss, found


def default(bench):
    for rows in (50_000, 10**6):
        for task in ("regression", "classification"):
            yield default_job(bench, rows, task)


def wide_job(bench, rows, width, task, degree):
    table = synthetic(rows + 5000, width, task).to_pandas()
    seen, new = table[:rows], table[rows:]
    dataset = bench.upload(seen)
    ours, model = timed(lambda: bench.train(dataset, degree=degree))
    searched = LogisticRegressionCV(scoring="neg_log_loss")
    last = RidgeCV(np.logspace(-3, 4, 8)) if task == "regression" else searched
    products = [PolynomialFeatures(degree, include_bias=False)] if degree > 1 else []
    peer = make_pipeline(*products, StandardScaler(), last)
    theirs, _ = timed(lambda: peer.fit(seen.drop(columns="y"), seen.y), 2)
    figure, loss = held_out_loss(peer, new.drop(columns="y"), new.y, task)
    case = f"default {task}, {rows:,} × {width:,}, degree {degree}"
    return case, type(last).__name__, theirs, ours, figure, loss, bench.score(model, new)[figure]


def wide(bench):
    yield wide_job(bench, 240, 1300, "classification", 1)
    yield wide_job(bench, 1800, 17, "classification", 3)
    yield wide_job(bench, 1800, 24, "regression", 3)


def articles(rows):
    """Forty words each, by Zipf's law over 30,000; a fifth follow the topic's own order."""
    random, size = np.random.default_rng(2), 30_000
    words = np.array(["".join(random.choice(list("etaoinshrdlucm"), 7)) for _ in range(size)])
    chances = 1 / np.arange(1, size + 1)
    drawn = random.choice(size, (rows, 40), p=chances / chances.sum())
    topics = random.integers(4, size=rows)
    orders = np.array(
        [np.argsort(np.arange(size) * random.lognormal(0, 2, size)) for _ in range(4)]
    )
    drawn[:, :8] = orders[topics[:, None], drawn[:, :8]]
    return pd.DataFrame({"story": map(" ".join, words[drawn]), "y": np.array(list("abcd"))[topics]})


def text_job(bench, rows, tuned):
    table, file = articles(rows + 5000), bench.file.with_name("articles.csv")
    table[:rows].to_csv(file, index=False)

    def script():
        seen = pd.read_csv(file)
        fixed = LogisticRegression(max_iter=1000)
        searched = LogisticRegressionCV(alphas=[3, 1, 0.3, 0.1, 0.03], cv=3, scoring="neg_log_loss")
        steps = TfidfVectorizer(sublinear_tf=True, min_df=2), searched if tuned else fixed
        return make_pipeline(*steps).fit(seen.story, seen.y)

    options = {} if tuned else {"l2": 1, "validation": "none"}
    ours, model = timed(lambda: bench.train(bench.theta.upload(file), **options), 2)
    theirs, peer = timed(script, 2)
    new = table[rows:]
    accuracies = np.mean(peer.predict(new.story) == new.y), bench.score(model, new)["accuracy"]
    case = f"text, {rows:,} articles, {'penalty searched' if tuned else 'penalty given'}"
    return case, f"TF-IDF + {type(peer[-1]).__name__}", theirs, ours, "accuracy", *accuracies


def text(bench):
    for rows in (8000, 100_000):
        for tuned in (False, True):
            yield text_job(bench, rows, tuned)


def kmeans_job(bench, spread, name):
    random = np.random.default_rng(3)
    x = random.normal(0, spread, (10, 20))[random.integers(10, size=10**6)]
    x += random.normal(size=x.shape)
    dataset = bench.upload(pd.DataFrame(x).add_prefix("x"))
    options = {"task": "clustering", "clusters": 10, "standardize": False}
    ours, model = timed(lambda: bench.train(dataset, None, **options))
    theirs, peer = timed(lambda: KMeans(10, random_state=0).fit(x))
    costs = peer.inertia_ / len(x), model["cost"]
    return f"k-means, 1,000,000 × 20, {name}", "KMeans, one start", theirs, ours, "cost", *costs


def kmeans(bench):
    yield kmeans_job(bench, 3, "10 clear groups")
    yield kmeans_job(bench, 0.5, "10 overlapping groups")


def main(chosen):
    warnings.simplefilter("ignore")
    suites = [
        s for s in (descent, default, wide, text, kmeans) if s.__name__ in chosen or not chosen
    ]
    with service() as theta, tempfile.TemporaryDirectory() as folder:
        rows = [
            (case, peer, theirs, ours, theirs / ours, figure, *(f"{q:.6g}" for q in quality))
            for suite in suites
            for case, peer, theirs, ours, figure, *quality in suite(Bench(theta, Path(folder)))
        ]
    print_table(
        ["Case", "Peer", "Peer s", "Theta s", "Ratio", "Quality", "Peer's", "Theta's"], rows
    )


if __name__ == "__main__":
    main(sys.argv[1:])
