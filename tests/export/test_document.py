"""An exported model comes back the same, and a damaged one is refused or does no harm."""

import random
from contextlib import suppress

import numpy as np
import orjson
import pandas as pd
import pytest

from service.errors import InvalidInputError
from service.evaluation.scoring import score
from service.evaluation.summary import summary
from service.evaluation.terminal import summary_table
from service.export import DIALECTS, to_onnx, to_sql
from service.families import FAMILIES
from service.features.terms import TERMS
from service.model.document import from_document, parse
from tests.claims import JOBS
from tests.export.documents import (
    GONE,
    KINDS,
    RELEASED,
    RELEASES,
    changed,
    imported,
    survivors,
    trained,
)
from tests.export.tables import answer, random_case
from tests.fitting import as_json, exported, fit, stored, synthetic

QUANTITIES = ["plan", "terms", 0, "quantities"]
AXES, SHAPES = (["plan", "terms", -1, name] for name in ("axes", "shapes"))


@pytest.mark.parametrize("kind", KINDS)
def test_an_imported_model_is_the_exported_one(kind):
    model, _ = trained(kind)
    copy = imported(exported(model))
    assert as_json(copy) == as_json(model)
    assert summary_table(copy) == summary_table(model)


@pytest.mark.parametrize("kind", JOBS)
def test_an_imported_model_keeps_its_exposure_or_trials(kind):
    model, table = trained(kind)
    copy, rows = imported(exported(model)), table[:9].to_dict("records")
    assert copy.describe().items() >= {(k, v) for k, v in JOBS[kind].items() if k != "power"}
    assert answer(copy, rows).predictions.tolist() == answer(model, rows).predictions.tolist()


def test_those_kinds_hold_every_term_and_family():
    models = [trained(kind)[0] for kind in KINDS]
    assert {type(term) for model in models for term in model.plan.terms} == set(TERMS)
    assert {type(model.target.family) for model in models if model.target} == set(FAMILIES)


@pytest.mark.parametrize("kind", [kind for kind in RELEASED if kind.startswith("0.1.0")])
def test_an_upgrade_keeps_every_figure_as_it_was_written(kind):
    old = orjson.loads(RELEASED[kind].read_bytes())
    new = exported(imported(old))
    assert not new["diagnosis"] or new["diagnosis"].pop("better") is None
    assert new["inference"].pop("conditional_errors") == []
    for name in old.keys() - {"format", "plan", "target"}:
        assert orjson.dumps(new[name]) == orjson.dumps(old[name]), name
    assert exported(imported(exported(imported(old)))) == exported(imported(old))


def test_a_figure_that_overflowed_loads_as_null():
    document = orjson.loads(RELEASED["0.1.0 numeric"].read_bytes())
    changed(document, ["metrics", "validation", "rmse"], None)
    changed(document, ["diagnosis", "learning_curve", "validation", 0], None)
    changed(document, ["diagnosis", "cost", "validation"], 1.7e308)
    for model in (from_document(parse(orjson.dumps(document))), imported(document)):
        assert model.metrics == document["metrics"]
        assert model.diagnosis == document["diagnosis"] | {"better": None}


@pytest.mark.parametrize("seed", range(100, 121))
def test_any_trained_model_imports_and_predicts_the_same(seed):
    model, rows = random_case(seed)
    answers = [answer(each, rows).to_json() for each in (model, imported(exported(model)))]
    assert len({orjson.dumps(each, option=orjson.OPT_SERIALIZE_NUMPY) for each in answers}) == 1


@pytest.mark.parametrize("options", [{}, {"l2": 3}, {"solver": "gd", "iterations": 5}])
@pytest.mark.parametrize(("offset", "spread"), [(1e12, 1), (0, 1e-30), (0, 1e30), (7, 0)])
def test_a_model_in_extreme_units_imports(options, offset, spread):
    table = synthetic(60, 1).assign(z=offset + spread * np.random.default_rng(0).normal(size=60))
    model = fit(table, degree=5, validation="none", features=["x0", "z"], **options)
    assert exported(imported(exported(model))) == exported(model)


@pytest.mark.parametrize(
    ("kind", "path", "value", "complaint"),
    [
        ("line", ["format"], 3, "newer Theta"),
        ("line", ["theta", 1], lambda x: x * 1.0001, "'theta' must agree"),
        ("three", ["coefficients", 2, 1], lambda x: x + 0.001, "'theta' must agree"),
        ("clusters", ["theta", 0, 0], lambda x: x + 0.1, "'theta' must agree"),
        ("clusters", ["coefficients", 1, 0], lambda x: x + 0.01, "'theta' must agree"),
        ("line", ["coefficients", -1], 5.0, "unseen level"),
        ("line", ["coefficients", 0], "1", r"'coefficients\[0\]' .* Expected `float`"),
        ("line", ["theta", 0], GONE, "'theta' must be a list of"),
        ("three", ["theta", 1, 2], 1e308, r"'theta\[1\]\[2\]' must be a number"),
        ("three", ["theta", 1], [1.0], "'theta' .* rows of one length"),
        ("three", ["theta"], [[]], "'theta' must be 3 lists"),
        ("line", [*QUANTITIES, 0, "scale"], 0, r"quantities\[0\].scale' .* >="),
        ("line", [*QUANTITIES, 0, "scale"], 3, "power of two"),
        ("line", [*QUANTITIES, 0, "column"], "c", "each number and date column"),
        ("line", [*QUANTITIES, 2, "high"], 1e18, "years 1 to 9999"),
        ("line", ["plan", "terms", 2, "levels", 0], "b", "all differ"),
        ("line", ["plan", "terms", 0, "degree"], 10**9, "degree' .* <= 20"),
        ("line", ["threshold"], 0.5, "'threshold' must come with two classes"),
        ("line", ["pickle"], "x", "not have 'pickle'"),
        ("line", ["metrics", "train", "r2"], GONE, "'metrics.train' must have mae, r2"),
        ("line", ["inference", "figures", "terms"], 1, "'inference.figures'"),
        ("line", ["target", "family", "name"], "binomial", "'scatter' must come of"),
        ("two", ["threshold"], 1.5, "'threshold' .* <= 1"),
        ("three", ["target", "family", "classes"], 4, "4 different labels"),
        ("0.1.0 mixed", ["plan", "factors", 0, "cycle"], GONE, r"factors\[0\]' .* `cycle`"),
        ("0.1.0 mixed", ["target", "guess"], GONE, "'target' .* `guess`"),
        ("two", ["target", "classes"], [0, "1"], "of one type"),
        ("two", ["curves", "roc", "true_positive_rate", 0], GONE, "one length"),
        ("text", ["plan", "terms", -1, "idf", 0], GONE, "an idf and a mean"),
        ("shaped", ["plan", "terms"], lambda terms: [*terms, terms[-1]], "in one term"),
        ("shaped", ["plan", "terms"], lambda t: [*t[:3], *t[2:]], "each category once"),
        ("shaped", [*AXES, 0, "knots"], lambda knots: knots[::-1], "knots that rise"),
        ("shaped", [*AXES, 0, "knots", -1], 1.7e308, r"knots\[\d+\]' .* <="),
        ("shaped", [*AXES, 0, "column"], "c", "knots only for"),
        ("shaped", [*AXES, 0, "pickle"], "x", "pickle"),
        ("shaped", [*AXES, -1, "factor", "levels"], lambda x: x[::-1], "plan's own factors"),
        ("shaped", [*AXES, -1, "codes", 0], GONE, "a code for each slot"),
        ("shaped", [*AXES, -1, "codes", 0], 99, "a point for each code"),
        ("shaped", [*SHAPES, 0, "axes"], [9], "only its own axes"),
        ("shaped", [*SHAPES, -1, "sizes"], [256, 256], "up to 1024 points"),
        ("shaped", ["coefficients", -1], lambda x: x + 0.1, "'theta' must agree"),
    ],
)
def test_a_fault_is_named(kind, path, value, complaint):
    text = RELEASED[kind].read_bytes() if kind in RELEASED else as_json(trained(kind)[0])
    with pytest.raises(InvalidInputError, match=complaint):
        imported(changed(orjson.loads(text), path, value))


def test_a_small_document_cannot_ask_for_endless_terms():
    document = exported(fit(synthetic(60, 30), l2=1, validation="none"))
    with pytest.raises(InvalidInputError, match="5,000 products"):
        imported(changed(document, ["plan", "terms", 0, "degree"], 20))


def use(model, table, dataset, chance):
    """What the core is asked of a model. Each may be refused, but none may crash."""
    rows = orjson.loads(table[:20].to_json(orient="records"))
    uses = [
        lambda: orjson.dumps([model.describe(), summary(model), summary_table(model)]),
        *(lambda o=o: answer(model, rows, **o) for o in ({}, {"explain": True}, {"interval": 0.9})),
        lambda: to_sql(model, chance.choice(list(DIALECTS)), "t"),
        lambda: to_onnx(model),
        lambda: score(model, dataset),
    ]
    for each in uses:
        with suppress(InvalidInputError):
            each()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", [*KINDS, *RELEASED])
def test_a_damaged_document_is_refused_or_harmless(kind):
    rows = orjson.loads((RELEASES / "0.1.0/expected.json").read_bytes())["rows"]
    table, chance = (
        pd.DataFrame(rows) if kind in RELEASED else trained(kind)[1],
        random.Random(kind),
    )
    dataset, models = stored(table), [model for _, model in survivors(kind, chance, 300)]
    assert 0 < len(models) < 200
    for model in models:
        use(model, table, dataset, chance)
