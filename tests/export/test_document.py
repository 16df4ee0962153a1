"""An exported model comes back the same, and a damaged one is refused or does no harm."""

import random
import time
from contextlib import suppress

import numpy as np
import orjson
import pytest

from service.errors import InvalidInputError
from service.evaluation.scoring import score
from service.evaluation.summary import summary
from service.evaluation.terminal import summary_table
from service.export import DIALECTS, read_document, to_onnx, to_sql
from tests.export.documents import GONE, KINDS, changed, exported, survivors, trained
from tests.export.tables import answer, random_case
from tests.fitting import fit, stored, synthetic


@pytest.mark.parametrize("kind", KINDS)
def test_an_imported_model_is_the_exported_one(kind):
    model, _ = trained(kind)
    imported = read_document(exported(model))
    assert exported(imported) == exported(model)
    assert summary_table(imported) == summary_table(model)


@pytest.mark.parametrize("seed", range(100, 121))
def test_any_trained_model_imports_and_predicts_the_same(seed):
    model, rows = random_case(seed)
    answers = [answer(each, rows).to_json() for each in (model, read_document(exported(model)))]
    assert len({orjson.dumps(each, option=orjson.OPT_SERIALIZE_NUMPY) for each in answers}) == 1


@pytest.mark.parametrize("options", [{}, {"l2": 3}, {"solver": "gd", "iterations": 5}])
@pytest.mark.parametrize(("offset", "spread"), [(1e12, 1), (0, 1e-30), (0, 1e30), (7, 0)])
def test_a_model_in_extreme_units_imports(options, offset, spread):
    table = synthetic(60, 1).assign(z=offset + spread * np.random.default_rng(0).normal(size=60))
    model = fit(table, degree=5, validation="none", features=["x0", "z"], **options)
    assert exported(read_document(exported(model))) == exported(model)


@pytest.mark.parametrize(
    ("kind", "path", "value", "complaint"),
    [
        ("line", ["format"], 2, "newer Theta"),
        ("line", ["theta", 1], lambda x: x * 1.0001, "'theta' must agree"),
        ("three", ["coefficients", 2, 1], lambda x: x + 0.001, "'theta' must agree"),
        ("clusters", ["theta", 0, 0], lambda x: x + 0.1, "'theta' must agree"),
        ("clusters", ["coefficients", 1, 0], lambda x: x + 0.01, "'theta' must agree"),
        ("line", ["coefficients", -1], 5.0, "unseen level"),
        ("line", ["coefficients", 0], "1", r"'coefficients\[0\]' must be a number"),
        ("line", ["theta", 0], GONE, "'theta' must be a list of"),
        ("line", ["plan", "quantities", 0, "scale"], 0, "scale' must be a number from"),
        ("line", ["plan", "quantities", 0, "scale"], 3, "power of two"),
        ("line", ["plan", "quantities", 0, "column"], "c", "each number and date column"),
        ("line", ["plan", "quantities", 2, "high"], 1e18, "years 1 to 9999"),
        ("line", ["plan", "factors", 0, "levels", 0], "b", "all differ"),
        ("line", ["plan", "degree"], 10**9, "from 1 to 20"),
        ("line", ["threshold"], 0.5, "'threshold' must be one of None"),
        ("line", ["pickle"], "x", "not have 'pickle'"),
        ("line", ["metrics", "train", "r2"], GONE, "'metrics.train' must have 'r2'"),
        ("two", ["threshold"], 1.5, "from 0 to 1"),
        ("two", ["target", "classes"], [0, "1"], "of one type"),
        ("two", ["curves", "roc", "true_positive_rate", 0], GONE, "one length"),
        ("text", ["plan", "vocabularies", 0, "idf", 0], GONE, "an idf and a mean"),
    ],
)
def test_a_fault_is_named(kind, path, value, complaint):
    with pytest.raises(InvalidInputError, match=complaint):
        read_document(changed(exported(trained(kind)[0]), path, value))


def test_a_small_document_cannot_ask_for_endless_terms():
    document = exported(fit(synthetic(60, 30), l2=1, validation="none"))
    began = time.process_time()
    with pytest.raises(InvalidInputError, match="5,000 products"):
        read_document(changed(document, ["plan", "degree"], 20))
    assert time.process_time() - began < 5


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
@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_document_is_refused_or_harmless(kind):
    table, chance = trained(kind)[1], random.Random(kind)
    dataset, models = stored(table), [model for _, model in survivors(kind, chance, 300)]
    assert 0 < len(models) < 150
    for model in models:
        use(model, table, dataset, chance)
