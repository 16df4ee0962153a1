"""Records what this release stores, for every later one to open: python -m tests.releases.make

Run it once for each release that changes a stored format. A released directory never changes.
"""

import json
import random
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.running import KEY, Service, ok, until

MODELS = {
    "numeric": {"target": "price", "features": ["size", "age"], "degree": 2},
    "mixed": {"target": "sold", "features": ["size", "town", "listed"], "threshold": 0.4},
    "softmax": {"target": "town", "features": ["size", "price"], "l2": 1},
    "text": {"target": "sold", "features": ["notes"], "types": {"notes": "text"}, "l2": 1},
    "clustering": {"target": None, "task": "clustering", "clusters": 3, "exclude": ["notes"]},
    "shaped": {
        "target": "price",
        "exclude": ["notes"],
        "curves": ["size"],
        "pairs": [["age", "town"]],
    },
    "counts": {"target": "age", "features": ["price", "town"], "family": "negative_binomial"},
}
ROWS = [
    {"size": 55, "age": 3, "town": "Ås", "listed": "2024-03-09", "notes": "bright quiet flat"},
    {"size": None, "age": 40, "town": "Unseen", "listed": None, "notes": "damp and unheard of"},
]
ROWS = [row | {"price": 200, "sold": "no"} for row in ROWS]


def flats(draw):
    """Invented flats, with a few sizes missing."""
    lines = ["size,age,town,listed,notes,price,sold"]
    for row in range(60):
        size, age, town = draw.randint(30, 120), draw.randint(0, 60), draw.randrange(3)
        words = draw.sample(["bright", "quiet", "damp", "noisy", "flat", "garden", "lift"], 4)
        price = round(3 * size - age + 30 * town + draw.gauss(0, 20), 1)
        sold = "yes" if ("bright" in words) + draw.gauss(0, 0.5) > 0.5 else "no"
        listed = f"2024-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}"
        cells = [size if row % 17 else "", age, ["Ås", "Bergen", "Oslo"][town], listed]
        lines.append(",".join(map(str, [*cells, " ".join(words), price, sold])))
    return "\n".join(lines) + "\n"


def record(service, directory):
    dataset, answers = service.upload(flats(random.Random(0))), {}
    for name, options in MODELS.items():
        service.model(service.job(dataset, name=name, **options))
        ok(service.put(f"/v1/models/{name}/aliases/live", json={"version": 1}))
        answer = service.predict(name, ROWS)
        figures = ("predictions", "probabilities", "distances")
        answers[name] = {figure: answer[figure] for figure in figures if figure in answer}
    score = ok(service.post("/v1/models/mixed/score", json={"dataset": dataset}))
    ok(service.call("PATCH", f"/v1/datasets/{dataset}", json={"name": "flats"}))
    ok(service.put("/v1/models/mixed/aliases/keen", json={"version": 1, "threshold": 0.2}))
    until(lambda: ok(service.get("/v1/models/mixed/drift"))["rows"] == len(ROWS))
    service.run("backup", directory).check_returncode()
    (directory / "documents").mkdir()
    for name in MODELS:
        document = service.get(f"/v1/models/{name}/export").content
        (directory / f"documents/{name}.json").write_bytes(document)
    expected = {"rows": ROWS, "answers": answers, "dataset": dataset}
    expected["log_loss"] = score["metrics"]["log_loss"]
    (directory / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def main():
    with tempfile.TemporaryDirectory() as home:
        # A key in this file is stored, as THETA_API_KEY is not, and so it is put to the test too.
        Path(home, "theta-data").mkdir()
        Path(home, "theta-data/admin.key").write_text(KEY)
        with Service(home, THETA_API_KEY=None) as service:
            record(service, Path(__file__).absolute().with_name(version("theta-service")))


if __name__ == "__main__":
    main()
