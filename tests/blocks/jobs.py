"""Jobs of every kind, which must give the same model wherever their blocks are."""

import numpy as np
import pytest
from pytest import approx

every_kind_of_job = pytest.mark.parametrize(
    ("table", "options"),
    [
        ("numbers", {}),
        ("numbers", {"degree": 2, "l1": 500, "weights": "w", "validation": {"folds": 3}}),
        ("numbers", {"l2": 1, "validation": {"holdout": 0.3, "group": "shop"}}),
        ("two", {"class_weight": "balanced"}),
        ("two", {"learning_rate": 0.5, "iterations": 10, "validation": "none"}),
        ("three", {"missing": "drop", "validation": "none"}),
        ("three", {"errors": {"cluster": "shop"}, "validation": "none"}),
        ("copied", {"counts": "n"}),
        ("copied", {"counts": "n", "features": ["day"]}),
        ("text", {"l2": 1, "validation": {"holdout": 0.2}}),
        ("numbers", {"target": None, "task": "clustering", "clusters": 3}),
    ],
)


def figures(value, path=""):
    """Every number in a document, by its path."""
    if not isinstance(value, dict | list):
        return {path: value} if isinstance(value, int | float) else {}
    members = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, each in members for k, v in figures(each, f"{path}/{key}").items()}


def assert_same(found, expected):
    assert np.array(found.theta) == approx(np.array(expected.theta), rel=1e-6, abs=1e-9)
    assert found.inference.std_errors == approx(expected.inference.std_errors, rel=1e-5)
    # A fold's fit stops well short of the last digits, wherever its start has led it.
    assert figures(found.metrics) == approx(figures(expected.metrics), rel=1e-3)
    assert [w.code for w in found.warnings] == [w.code for w in expected.warnings]
    assert (found.diagnosis or {}).get("verdict") == (expected.diagnosis or {}).get("verdict")
