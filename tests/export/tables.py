"""Seeded random tables and options, which between them make every kind of feature plan."""

import numpy as np
import pandas as pd

from service.model import PredictOptions, predict
from service.table import RowReader
from tests.fitting import fit

AWKWARD = ["l'eau", 'say "hi"', "back\\slash", "end\\", "100%s", ":x ?", "a\nb", "--;", "Ünï 東京"]
TARGETS = {
    "number": None,
    "words": ["no", "o'\\ui %"],
    "flags": [False, True],
    "counts": [0, 1],
    "halves": [-0.5, 1e-7, 2.5],
    "many": ["a", "B", "b'", "d\\", "e"],
    "clusters": None,
}


def _columns(random, rows):
    days = pd.Timestamp("1968-05-01") + pd.to_timedelta(random.integers(0, 1500, rows), "D")
    return {
        "size": random.normal(5, 2, rows).round(4),
        'far "off"': 1e9 + random.normal(0, 3, rows).round(3),
        "tiny\\%s": random.normal(0, 1e-9, rows),
        "v0": random.integers(-50, 50, rows).astype(float),
        "score0": random.choice(["red", "Green", "BLUE"], rows),
        "it's": random.choice(AWKWARD, rows),
        "shop": np.array([f"shop {n}" for n in (random.random(rows) ** 3 * 150).astype(int)]),
        "grade": random.choice([1, 2, 3.5, -10], rows),
        "member": random.random(rows) < 0.4,
        "day": days.strftime("%Y-%m-%d"),
        "at": (days + pd.to_timedelta(random.integers(0, 86400, rows), "s")).astype(str),
    }


def random_case(seed, rows=500):
    """A model, and rows to predict for that have missing cells and unseen levels."""
    random, kind = np.random.default_rng(seed), list(TARGETS)[seed % len(TARGETS)]
    everything = pd.DataFrame(_columns(random, rows)).astype(object)
    table = everything[random.permutation(everything.columns)[: random.integers(1, 9)]].copy()
    signal = sum(table[name].rank(method="dense", pct=True) * random.normal() for name in table)
    signal = (signal + random.normal(0, 0.3, rows)).astype(float)
    for name in table.columns[random.random(table.shape[1]) < 0.5]:
        table.loc[random.random(rows) < 0.1, name] = None

    options = {"features": list(table), "types": {"grade": "category"} if "grade" in table else {}}
    if kind == "clusters":
        options |= {
            "target": None,
            "task": "clustering",
            "clusters": int(random.integers(2, 3 + (table.shape[1] > 1) * 3)),
        }
    else:
        options |= _supervised(random, kind, list(table))
    labels = TARGETS[kind]
    y = np.array(labels, object)[pd.qcut(signal, len(labels), labels=False)] if labels else signal
    return fit(table.assign(y=y), **options), _unusual(table[:80].copy(), random)


def _supervised(random, kind, names):
    has_numbers = bool({"size", "v0", 'far "off"', "tiny\\%s"} & set(names))
    options = {
        "task": "regression" if kind == "number" else "classification",
        "degree": int(random.integers(1, 4)) if has_numbers else 1,
        "intercept": bool(random.random() < 0.8) or 'far "off"' in names,
        "validation": {"holdout": 0.25} if random.random() < 0.3 else "none",
    }
    options |= [{"l2": 0.5}, {"l1": 0.5}, {}, {"solver": "gd", "iterations": 20}][
        random.integers(4)
    ]
    return options | ({"threshold": random.random()} if len(TARGETS[kind] or ()) == 2 else {})


def _unusual(rows, random):
    novel = {"score0": "pink", "it's": "'", "shop": "shop", "grade": 7.0, "size": 40.0}
    for name in rows:
        rows.loc[random.random(len(rows)) < 0.1, name] = None
        if name in novel:
            rows.loc[random.random(len(rows)) < 0.1, name] = novel[name]
    if "score0" in rows:
        rows.loc[:3, "score0"] = ["RED", "green", "Blue", ""]
    return rows.to_dict("records")


def answer(model, rows, **options):
    return predict(model, RowReader(model.wanted).read(rows), PredictOptions(**options))


def assert_same(model, rows, predictions, figures=None):
    """`figures` are the probabilities, or the distances to a centre."""
    expected = answer(model, rows)
    if model.task == "regression":
        scale = max(np.abs(model.coefficients).max(), np.abs(expected.predictions).max())
        np.testing.assert_allclose(predictions, expected.predictions, rtol=0, atol=1e-13 * scale)
        return
    assert list(predictions) == expected.predictions
    if model.classes:
        np.testing.assert_allclose(figures, expected.probabilities, rtol=1e-11, atol=1e-300)
    else:
        np.testing.assert_allclose(np.ravel(figures) ** 2, expected.distances**2, 1e-12, 1e-12)
