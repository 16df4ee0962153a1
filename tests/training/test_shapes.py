"""Curves and pairs: found where they are, left out where they are not, and judged fairly."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from service.descent.history import CancelledError, History
from service.errors import InvalidInputError
from service.evaluation.scoring import score
from service.features.terms.shapes import Shapes
from tests.families.generated import DRAWS
from tests.fitting import articles, ask, fit, stored, synthetic


def scene(rows, seed=0):
    """The features, and a score with a wave in `a` and a slope in `b` that depends on `kind`."""
    random = np.random.default_rng(seed)
    a, b, idle = random.uniform(-2, 2, (3, rows)).round(4)
    kind = random.choice(["left", "right", "centre"], rows)
    slopes = np.select([kind == "left", kind == "right"], [0.6, -0.6], 0)
    return pd.DataFrame({"a": a, "b": b, "kind": kind, "idle": idle}), np.cos(2 * a) + slopes * b


def wavy(rows, seed=0):
    table, truth = scene(rows, seed)
    return table.assign(y=truth + np.random.default_rng(seed + 99).normal(0, 0.3, rows))


def labels(model):
    return {term.label(s) for term, _ in model.plan.spans_of(Shapes) for s in term.shapes}


def distance(model, link=np.asarray):
    """The RMS error against the true score, on new rows."""
    table, truth = scene(1000, seed=5)
    found = ask(model, table.assign(size=1))
    values = found.predictions if found.probabilities is None else found.probabilities[:, 1]
    return np.std(link(values) - truth)


def test_the_shapes_are_found_and_the_metrics_hold_on_new_rows():
    history = History()
    model = fit(wavy(2000), history, shape="auto")
    assert {"curve(a)", "pair(b, kind)"} <= labels(model)
    assert distance(model) < 0.07
    new = score(model, stored(wavy(4000, seed=1)))["metrics"]
    assert model.metrics["validation"]["rmse"] == approx(new["rmse"], rel=0.04)
    assert (model.fit.converged, model.diagnosis["verdict"]) == (True, "good")
    costs = history.costs()["cost"]
    assert costs == sorted(costs, reverse=True)
    assert costs[-1] == model.fit.cost >= model.metrics["train"]["rmse"] ** 2 / 2
    low, high = ask(model, rows := wavy(3000, seed=2), interval=0.9).intervals.T
    assert rows.y.between(low, high).mean() == approx(0.9, abs=0.025)


@pytest.mark.parametrize("family", [*DRAWS, "binomial", "classes"])
def test_every_family_takes_shapes(family):
    (table, truth), random = scene(4000), np.random.default_rng(1)
    size, options, link = random.integers(1, 9, 4000), {"family": family}, np.log
    if family in DRAWS:
        y, options["exposure"] = DRAWS[family](random, size * np.exp(truth)), "size"
    elif family == "binomial":
        y, options["trials"] = random.binomial(size, 1 / (1 + np.exp(-truth))), "size"
    else:
        y, options = (truth + random.logistic(size=4000) > 0) * 1, {"exclude": ["size"]}
    if family not in DRAWS:
        link = lambda p: np.log(p / (1 - p))  # noqa: E731
    table = table.assign(y=y, size=size)
    model = fit(table, shape="auto", validation={"holdout": 0.2}, **options)
    assert distance(model, link) < 0.25
    if "exposure" in options:
        baselines = (m.metrics["train"]["baseline"] for m in (model, fit(table, **options)))
        assert next(baselines) == approx(next(baselines))


def test_several_classes():
    table, truth = scene(3000)
    noise = np.random.default_rng(1).gumbel(size=(3, 3000))
    table["y"] = np.array(list("xyz"))[(np.array([2 * truth, -truth, table.a]) + noise).argmax(0)]
    line, model = (fit(table, shape=s, validation={"holdout": 0.3}) for s in ("linear", "auto"))
    assert model.metrics["validation"]["log_loss"] < 0.8 * line.metrics["validation"]["log_loss"]
    assert_allclose(ask(model, table[:9]).probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("rows", [12, 150, 2000])
def test_a_line_stays_a_line(classes, rows):
    table = synthetic(rows, 3, classes, seed=rows)
    line, model = fit(table), fit(table, shape="auto")
    assert_allclose(model.theta, line.theta)
    assert (line.diagnosis or {"better": None})["better"] is None


def test_an_exact_line_stays_one():
    x = np.arange(300.0)
    assert fit({"x": x, "y": 3 * x + 1}, shape="auto").theta == approx([1, 3])


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_not_flattered(seed):
    table = synthetic(300, 12, seed=seed).assign(y=np.random.default_rng(seed).normal(size=300))
    model = fit(table, shape="auto", curves=[f"x{j}" for j in range(12)])
    assert model.metrics["validation"]["r2"] < 0.02
    assert model.diagnosis["verdict"] == "weak"


def test_a_log_link_is_chosen_where_effects_multiply():
    table, truth = scene(3000)
    y = np.random.default_rng(1).gamma(30, 100 * np.exp(truth + table.idle) / 30)
    model = fit(table.assign(y=y), shape="auto")
    assert model.target.family.link.name == "log"
    kept = fit(table.assign(y=y), shape="auto", family="gaussian", validation="none")
    assert kept.target.family.name == "gaussian"


def test_named_shapes_are_all_that_there_is():
    table = wavy(1500)
    assert labels(fit(table, curves=["A"], pairs=[["kind", "b"]])) == {"curve(a)", "pair(kind, b)"}
    assert all(label.startswith("curve") for label in labels(fit(table, shape="auto", pairs=[])))
    assert all(label.startswith("pair") for label in labels(fit(table, shape="auto", curves=[])))


@pytest.mark.parametrize("direction", ["up", "down"])
@pytest.mark.parametrize("options", [{"shape": "auto"}, {"pairs": [["a", "b"], ["kind", "a"]]}])
def test_monotone_holds_for_the_whole_prediction_and_beyond_the_range(direction, options):
    table, sign = wavy(1500), {"up": 1, "down": -1}[direction]
    table["y"] += sign * table.a * (1.5 + table.b / 2)
    model = fit(table, monotone={"a": direction}, validation="none", **options)
    grid = table[:15].drop(columns="a").merge(pd.DataFrame({"a": np.linspace(-4, 4, 161)}), "cross")
    along = sign * ask(model, grid).predictions.reshape(15, -1)
    assert np.diff(along).min() >= -1e-12
    assert model.metrics["train"]["r2"] > 0.8


def test_hours_wrap_around_and_pair_with_weekdays():
    times = pd.date_range("2024-01-01", periods=3000, freq="h")
    wave = np.cos(2 * np.pi * times.hour / 24) * np.where(times.day_of_week < 5, 2, -1)
    y = wave + np.random.default_rng(0).normal(0, 0.3, 3000)
    model = fit({"at": times.strftime("%Y-%m-%d %H:%M"), "y": y}, shape="auto")
    assert "pair(at:weekday, at:hour)" in labels(model)
    assert model.metrics["validation"]["rmse"] < 0.33
    assert model.metrics["forward"]["rmse"] < 0.35


def test_a_column_of_hours_borrows_from_across_midnight():
    hours = np.repeat(np.arange(24), [200] * 23 + [1])
    y = np.sin(2 * np.pi * hours / 24) + np.random.default_rng(0).normal(0, 0.5, len(hours))
    errors = [
        fit({name: hours, "y": y}, curves=[name], validation="none").plan.shapes.shapes[0].errors
        for name in ("hour", "floor")
    ]
    assert errors[0][23] < 0.7 * errors[1][23]


def test_missing_cells_unseen_levels_and_text():
    table, stories = wavy(1500), articles(1500)
    table = table.assign(story=stories.story, y=table.y + (stories.y == "farm"), same=1)
    table.loc[::17, "a"], table.loc[::19, "kind"] = np.nan, None
    model = fit(table, shape="auto", validation={"holdout": 0.2})
    assert model.metrics["validation"]["rmse"] < 0.45
    row = table.iloc[1].to_dict()
    kinds = ask(model, [row | {"kind": k} for k in ("left", "right", "new")]).predictions
    assert min(kinds[:2]) < kinds[2] < max(kinds[:2])


def test_sparse_levels_are_shrunk():
    random = np.random.default_rng(0)
    shop = random.integers(90, size=600)
    y = random.normal(0, 0.3, 90)[shop] + random.normal(size=600)
    table = pd.DataFrame({"shop": [f"shop {each}" for each in shop], "y": y})
    line, model = fit(table, l2=0), fit(table, shape="auto")
    assert model.metrics["validation"]["rmse"] < 0.98 * line.metrics["validation"]["rmse"]


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_units_and_the_scale_of_weights_change_nothing(scale):
    table = wavy(800).assign(w=np.linspace(0.5, 2, 800))
    other = table.assign(a=table.a * scale, y=table.y * scale, w=table.w * 1000)
    first, second = (
        ask(fit(each, shape="auto", weights="w", validation="none"), rows).predictions
        for each, rows in ((table, table[:50]), (other, other[:50].to_dict("records")))
    )
    assert_allclose(second / scale, first, atol=0.02)


@pytest.mark.parametrize("memory", [1e9, 1])
def test_rows_beyond_the_searchs_sample_are_fitted_too(memory, monkeypatch):
    monkeypatch.setattr("service.training.shapes.choice.MAX_SEARCH_ROWS", 500)
    monkeypatch.setattr("service.training.shapes.choice.MIN_SEARCH_ROWS", 500)
    given = {"memory_bytes": memory}
    model = fit(wavy(12_000), shape="auto", validation={"holdout": 0.2}, given=given)
    assert distance(model) < 0.035


def test_the_search_shows_its_stage_and_can_be_cancelled():
    class Impatient(History):
        def begin(self, stage):
            super().begin(stage)
            self.cancel()

    history = Impatient()
    with pytest.raises(CancelledError):
        fit(wavy(500), history, shape="auto")
    assert history.progress()["stage"] == "searching"


def test_the_diagnosis_of_a_line_measures_what_shapes_would_gain():
    line, model = fit(wavy(2000)), fit(wavy(2000), shape="auto")
    gain = 1 - model.diagnosis["cost"]["validation"] / line.diagnosis["cost"]["validation"]
    assert line.diagnosis["verdict"] == "underfit"
    assert line.diagnosis["better"] == {
        "options": {"shape": "auto"},
        "gain": approx(gain, abs=0.04),
    }


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"curves": ["kind"]}, "'kind' is a category"),
        ({"curves": ["nothing"]}, "nothing"),
        ({"pairs": [["a", "A"]]}, "two columns"),
        ({"pairs": [["a", "y"]]}, "'y'"),
        ({"monotone": {"kind": "up"}}, "'kind' is a category"),
        ({"monotone": {"a": "up"}, "target": "kind"}, "two classes"),
        ({"shape": "auto", "l2": 1}, "l2 does not apply"),
        ({"shape": "auto", "solver": "gd"}, "solver does not apply"),
        ({"curves": ["a"], "degree": 2}, "degree does not apply"),
    ],
)
def test_what_cannot_work_is_refused(options, words):
    with pytest.raises(InvalidInputError, match=words):
        fit(wavy(50), **options)


def test_with_many_rows_a_half_fitted_pair_brings_in_few_false_ones():
    table = synthetic(60_000, 20)
    x = (table - table.mean()) / table.std()
    bent = table.assign(y=table.y + np.sin(2 * x.x0) + x.x1 * x.x2 + abs(x.x3))
    pairs = fit(bent, shape="auto", validation="none").outline()["pairs"]
    assert ["x1", "x2"] in pairs
    assert len(pairs) <= 16
