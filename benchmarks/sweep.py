"""Every feature through HTTP, at a usual size and at ten times that, one axis at a time.

uv run --group benchmarks python -m benchmarks.sweep [--axes rows] [--only predict] [--table FILE]

A growth of about 10 is in step with the work. A table of your own must call its target y.
"""

import argparse
import re
from functools import cached_property, partial

import numpy as np
import orjson
import polars as pl

from benchmarks.harness import best_time, print_table, service, synthetic
from benchmarks.sweep_peers import PEERS
from service.plots import KINDS
from tests.running import KEY

USUAL = {"rows": 2000, "columns": 10, "levels": 12, "classes": 2}
# Along the levels, there are rows enough that none is pooled as rare.
AXES = {
    "rows": ({"rows": 10_000}, {"rows": 100_000}),
    "columns": ({"columns": 20}, {"columns": 200}),
    "levels": ({"rows": 10_000, "levels": 50}, {"rows": 10_000, "levels": 500}),
    "classes": ({"classes": 3}, {"classes": 30}),
}
NOT_APPLICABLE = ("plot_not_applicable", "not_exportable", "invalid_option", "too_large")
PARQUET = "application/vnd.apache.parquet"


def generated(rows, columns, levels, classes):
    """A third of the columns are categories. With no classes, the target is a number."""
    random, table = np.random.default_rng(1), synthetic(rows, columns, "regression")
    codes = {f"x{j}": random.integers(levels, size=rows) for j in range(0, columns, 3)}
    score = table["y"].to_numpy() + np.sin(codes["x0"])
    ranks = score.argsort().argsort()
    target = np.char.add("class ", (ranks * classes // rows).astype(str)) if classes else score
    words = {name: np.char.add("level ", each.astype(str)) for name, each in codes.items()}
    return table.with_columns(**words, y=target)


class Subject:
    """A table on the service, and all that the cases need of it, each made when first used."""

    def __init__(self, theta, table, **options):
        self.theta, self.table, self.options = theta, table, options
        self.features = table.drop("y")

    @cached_property
    def csv(self):
        return self.table.write_csv().encode()

    @cached_property
    def records(self):
        return b'{"rows": %b}' % self.features.write_json().encode()

    @cached_property
    def dataset(self):
        return self.theta.upload(self.csv)

    @cached_property
    def model(self):
        return self.theta.model(self.theta.job(self.dataset, **self.options))

    def get(self, path, **query):
        return partial(self.theta.get, f"/v1/models/{self.model['id']}{path}", params=query)

    def post(self, path, body, accept="application/json", **query):
        path = f"/v1/models/{self.model['id']}{path}"
        return partial(self.theta.post, path, data=body, params=query, headers={"Accept": accept})


def tensors_of(subject):
    return [
        {
            "name": column.name,
            "shape": [len(column)],
            "datatype": "FP64" if column.dtype.is_numeric() else "BYTES",
            "data": column.to_list(),
        }
        for column in subject.features
    ]


def infer(subject, inputs=None, raw=b""):
    head, path = (
        orjson.dumps({"inputs": inputs or tensors_of(subject)}),
        f"/v2/models/{subject.model['id']}/infer",
    )
    headers = {"Inference-Header-Content-Length": str(len(head))}
    return partial(subject.theta.post, path, data=head + raw, headers=headers)


def infer_binary(subject):
    """Only the numbers are binary."""
    inputs, raw = tensors_of(subject), []
    for tensor in inputs:
        if tensor["datatype"] == "FP64":
            raw.append(np.array(tensor.pop("data"), np.float64).tobytes())
            tensor["parameters"] = {"binary_data_size": len(raw[-1])}
    return infer(subject, inputs, b"".join(raw))


def invoke(subject):
    frame = {"columns": subject.features.columns, "data": subject.features.rows()}
    return subject.post("/invocations", orjson.dumps({"dataframe_split": frame}))


def job(subject, **options):
    body = {"dataset": subject.dataset, "target": "y", **options}
    return partial(subject.theta.post, "/v1/jobs?wait=600", json=body)


def plot(kind, subject):
    return subject.get(f"/plots/{kind}.svg")


def page(path, subject):
    return partial(
        subject.theta.get, path.format(model=subject.model["id"], dataset=subject.dataset)
    )


# Each takes a subject, and gives the call to time. That call gives a response.
CASES = {
    "upload": lambda s: partial(s.theta.post, "/v1/datasets", data=s.csv),
    "job, plain": partial(job, validation="none"),
    "job, default": job,
    "job, l2 searched": partial(job, l2="auto"),
    "job, l1 searched": partial(job, l1="auto"),
    "job, robust errors": partial(job, errors="robust", validation="none"),
    "job, gd": partial(job, solver="gd", iterations=200, validation="none"),
    "job, sgd": partial(job, solver="sgd", iterations=5, validation="none"),
    "job, shapes": partial(job, shape="auto"),
    "predict one row": lambda s: s.post("/predict", s.features.head(1).write_json()),
    "predict JSON": lambda s: s.post("/predict", s.records),
    "predict JSON, explain": lambda s: s.post("/predict", s.records, explain="true"),
    "predict JSON, interval": lambda s: s.post("/predict", s.records, interval=0.9),
    "predict CSV": lambda s: s.post("/predict", s.csv, "text/csv"),
    "predict CSV, keep": lambda s: s.post("/predict", s.csv, "text/csv", keep="y"),
    "predict CSV, explain": lambda s: s.post("/predict", s.csv, "text/csv", explain="true"),
    "predict Parquet": lambda s: s.post("/predict", s.csv, PARQUET),
    "predict /v2": infer,
    "predict /v2, binary": infer_binary,
    "predict /invocations": invoke,
    "score": lambda s: s.post("/score", orjson.dumps({"dataset": s.dataset})),
    "model": lambda s: s.get(""),
    "summary": lambda s: s.get("/summary"),
    "effects": lambda s: s.get("/effects"),
    "export JSON": lambda s: s.get("/export"),
    "export SQL": lambda s: s.get("/export", format="sql", table="rows"),
    "export ONNX": lambda s: s.get("/export", format="onnx"),
    "import": lambda s: partial(s.theta.post, "/v1/models", data=s.get("/export")().content),
    "list of models": partial(page, "/v1/models"),
    "page of models": partial(page, "/ui/models"),
    "page of a model": partial(page, "/ui/models/{model}"),
    "page of a dataset": partial(page, "/ui/datasets/{dataset}"),
    **{f"plot {kind}": partial(plot, kind) for kind in KINDS},
}


def milliseconds(case, subject):
    """None if the feature does not apply. The first call is not timed, since it may import."""
    response = (call := case(subject))()
    if not response.ok and response.json()["code"] in NOT_APPLICABLE:
        return None
    assert response.ok, response.text
    return 1000 * best_time(call, 1 if response.elapsed.total_seconds() > 0.1 else 2)


def times_the_peer(peer, subject, ours):
    return peer and ours and 1000 * best_time(partial(peer, subject), 2) / ours


def sign_in(theta):
    token = re.search(r'name="form_token" value="(\w+)"', theta.get("/ui/sign-in").text)[1]
    theta.post("/ui/sign-in", data={"key": KEY, "form_token": token}).raise_for_status()


def sweep(title, subjects, cases):
    lines = []
    for name, case in cases.items():
        usual, large = times = [milliseconds(case, subject) for subject in subjects]
        if usual:
            lines.append([name, usual, large, large and large / usual])
            lines[-1] += map(partial(times_the_peer, PEERS.get(name)), subjects, times, strict=True)
    header = ["Usual, ms", "Ten times, ms", "Growth", "Times the peer", "At ten times"]
    print_table([title, *header], lines)


def tables(axes, file, regression):
    if file:
        table = pl.read_csv(file, infer_schema_length=None)
        yield "rows", [table.sample(n, with_replacement=True, seed=0) for n in (10**4, 10**5)]
        return
    usual = USUAL | ({"classes": 0} if regression else {})
    for axis in axes:
        yield axis, [generated(**usual | size) for size in AXES[axis]]


def main(axes, only, table, regression, options):
    cases = {name: case for name, case in CASES.items() if re.search(only, name)}
    with service(THETA_WEB_PROCESSES=1) as theta:
        sign_in(theta)
        for axis, pair in tables(axes, table, regression):
            sweep(f"By {axis}", [Subject(theta, each, **options) for each in pair], cases)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--axes", nargs="+", choices=AXES, default=AXES)
    parser.add_argument("--only", default="", help="a pattern for the names of the cases to run")
    parser.add_argument("--table", help="a CSV to draw rows from, in place of generated tables")
    parser.add_argument("--regression", action="store_true", help="generate a numeric target")
    parser.add_argument("--options", type=orjson.loads, default={}, help="the jobs', as JSON")
    main(**vars(parser.parse_args()))
