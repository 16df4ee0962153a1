"""The OpenAPI document's examples. They work together: upload a table, train on it, predict."""

from typing import Any

MODEL = "docs-example"
# The page at /docs puts the id of its last upload in this word's place.
DATASET = "LAST_UPLOAD"
JOURNEY = f"""\
To try it here, press **Authorize** and give a key; the first is in `admin.key`, in the data
directory. Then press **Try it out** and **Execute** on these three, as they stand:

1. `POST /v1/datasets` uploads a small table of made-up customers.
2. `POST /v1/jobs` trains the model `{MODEL}` on it. This page sends the id of your last upload in
   place of `{DATASET}`.
3. `POST /v1/models/{{ref}}/predict` asks that model about two new customers.

To send a file, choose `multipart/form-data` as the request body. The same table is in
[example.csv](docs/example.csv)."""


def _customer(number: int) -> str:
    """Newer customers and those on the basic plan leave more often."""
    tenure, plan = 1 + number * 17 % 48, ("basic", "plus")[number % 3 == 0]
    leaves = tenure + number * 11 % 23 < (40 if plan == "basic" else 24)
    return f"{tenure},{plan},{'yes' if leaves else 'no'}\n"


TABLE = "tenure,plan,churned\n" + "".join(map(_customer, range(60)))
ROWS = [{"tenure": 3, "plan": "basic"}, {"tenure": 40, "plan": "plus"}]
ROWS_AS_CSV = "tenure,plan\n3,basic\n40,plus\n"
TENSORS = {
    "inputs": [
        {"name": name, "datatype": kind, "shape": [2, 1], "data": [row[name] for row in ROWS]}
        for name, kind in (("tenure", "FP64"), ("plan", "BYTES"))
    ]
}
TRAINING = {"target": "churned", "name": MODEL}
# y = 1 + 2x, fitted to x = −1, 0 and 1.
LINE = {
    "format": 2,
    "plan": {
        "columns": [{"name": "x", "type": "number"}],
        "terms": [
            {
                "kind": "numbers",
                "quantities": [
                    {"column": "x", "mean": 0, "sd": 1, "low": -1, "high": 1}
                    | {"missing_share": 0, "centre": 0, "scale": 2}
                ],
            }
        ],
    },
    "target": {"column": {"name": "y", "type": "number"}, "family": {"name": "gaussian"}}
    | {"classes": [], "baseline": [1]},
    "coefficients": [1, 4],
    "theta": [1, 2],
    "fit": {"solver": "auto", "learning_rate": None, "iterations": 1, "converged": True}
    | {"cost": 0, "l2": 0, "l1": 0, "standardize": True, "rows": 3},
    "metrics": {
        "train": {"r2": 1, "rmse": 0, "mae": 0, "rows": 3}
        | {"baseline": {"r2": 0, "rmse": 1.633, "mae": 1.333}},
        "validation": None,
    },
    "inference": {"reason": "The model was written by hand."},
}

JSON, CSV = "application/json", "text/csv"
# By path and media type. The first is the one that a page shows at the start.
BODIES: dict[str, dict[str, object]] = {
    "/v1/datasets": {CSV: TABLE},
    "/v1/jobs": {JSON: {"dataset": DATASET, **TRAINING}},
    "/v1/keys": {JSON: {"scope": "predict", "label": "Made at /docs"}},
    "/v1/models": {JSON: LINE},
    "/v1/models/{name}/aliases/{alias}": {JSON: {"version": 1}},
    "/v1/models/{ref}/compare": {JSON: {"against": f"{MODEL}@1", "dataset": DATASET}},
    "/v1/models/{ref}/drift": {JSON: {"dataset": DATASET}},
    "/v1/models/{ref}/invocations": {JSON: {"dataframe_records": ROWS}, CSV: ROWS_AS_CSV},
    "/v1/models/{ref}/predict": {JSON: {"rows": ROWS}, CSV: ROWS_AS_CSV},
    "/v1/models/{ref}/score": {JSON: {"dataset": DATASET}},
    "/v2/models/{name}/infer": {JSON: TENSORS},
    "/v2/models/{name}/versions/{version}/infer": {JSON: TENSORS},
}
# By place and name. A page sends each of these, so an option that needs no value has none.
PARAMETERS = {
    ("path", "ref"): MODEL,
    ("path", "name"): MODEL,
    ("path", "alias"): "live",
    ("path", "version"): "1",
    ("path", "kind"): "boundary",
    ("path", "format"): "png",
    ("query", "wait"): 60,
}


def add_to_parameter(parameter: dict[str, Any]) -> None:
    if example := PARAMETERS.get((parameter["in"], parameter["name"])):
        parameter["example"] = example


def add_to_body(path: str, body: dict[str, Any]) -> None:
    content, examples = body["content"], BODIES.get(path, {})
    shown = {kind: content[kind] | {"example": example} for kind, example in examples.items()}
    body["content"] = shown | {kind: content[kind] for kind in content if kind not in shown}


def add_to_job_form(schema: dict[str, Any]) -> None:
    """The file and the fields with examples go first, since a page lists them all."""
    fields = schema["properties"]
    shown = {name: fields[name] | {"example": value} for name, value in TRAINING.items()}
    schema["properties"] = {"file": fields["file"], **shown} | (fields | shown)
