import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import mean_squared_error, roc_auc_score

from service.evaluation import calibration, scoring, segments
from service.evaluation.grouping import MAX_SEGMENTS
from service.evaluation.scoring import score
from service.model.rows import Weighting
from tests.fitting import ask, exact, stored


def table(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    return pd.DataFrame(
        {
            "x": x,
            "plan": random.choice(["basic", "plus", "pro"], rows),
            "y": 8 + x + random.normal(size=rows),
            "left": np.where(random.logistic(size=rows) < 2 * x, "yes", "no"),
            "tier": np.array([*"abc"])[np.digitize(x + random.normal(size=rows), [-1, 1])],
            "w": random.uniform(0.1, 3, rows),
            "n": random.integers(0, 4, rows),
        }
    )


NEW = table(600, 1)


@pytest.fixture(scope="module")
def models():
    old = stored(table(500))
    return {y: exact(old, target=y, features=["x", "plan"]) for y in ("y", "left", "tier")}


def sizes(model, cells):
    found = score(model, stored(NEW.assign(group=cells)), by="group")["segments"]
    assert sum(segment["rows"] for segment in found) == len(NEW)
    return {segment["value"]: segment["rows"] for segment in found}


@pytest.mark.parametrize("target", ["y", "left", "tier"])
def test_a_segment_scores_what_its_rows_would_alone(models, target):
    new, weighting = NEW.assign(plan=NEW.plan.mask(NEW.index < 50)), Weighting("w", "n")
    found = score(models[target], stored(new), weighting=weighting, by="PLAN")["segments"]
    assert found[-1]["value"] is None
    assert len(found) == 4
    for segment in found:
        rows = new[new.plan.fillna("") == (segment["value"] or "")]
        alone = score(models[target], stored(rows), weighting=weighting)["metrics"]
        figures = {name: value for name, value in alone.items() if np.isscalar(value)}
        assert {name: segment[name] for name in figures} == approx(figures)


def test_few_values_keep_their_type(models):
    assert sizes(models["y"], [2, 1.5, None] * 200) == {1.5: 200, 2: 200, None: 200}
    assert sizes(models["y"], [True, False] * 300) == {True: 300, False: 300}
    assert [*sizes(models["y"], ["2024-02-01", "2024-01-01"] * 300)] == ["2024-01-01", "2024-02-01"]


def test_many_numbers_go_by_tenths(models):
    found = sizes(models["y"], np.arange(600) / 2)
    assert [*found.values()] == [60] * 10
    assert [*found][::9] == ["[0, 30)", "[270, 299.5]"]
    assert sizes(models["y"], np.maximum(np.arange(600) - 449, 0))["[0, 1)"] == 450


@pytest.mark.parametrize(
    ("step", "first", "rows"), [("h", "1969-12-01", 24), ("D", "1969-12", 31), ("W", "1969", 4)]
)
def test_many_dates_go_by_periods(models, step, first, rows):
    found = sizes(models["y"], pd.date_range("1969-12-01", periods=600, freq=step))
    assert next(iter(found.items())) == (first, rows)


def test_rare_levels_are_taken_together(models):
    found = sizes(models["y"], [f"shop {min(row, 400)}" for row in range(600)])
    assert (len(found), found["shop 400"], found["(other)"]) == (MAX_SEGMENTS + 1, 200, 301)


def test_weights_and_counts(models):
    found = score(models["y"], stored(NEW), weighting=Weighting("w", "n"))["metrics"]
    predicted = ask(models["y"], NEW).predictions
    assert found["rmse"] ** 2 == approx(
        mean_squared_error(NEW.y, predicted, sample_weight=NEW.w * NEW.n)
    )
    assert found["rows"] == NEW.n.sum()


def test_the_calibration_of_values_is_by_tenths_of_the_rows(models, monkeypatch):
    predicted = np.asarray(ask(models["y"], NEW).predictions)
    tenths = predicted.argsort().reshape(10, -1)
    found = score(models["y"], stored(NEW))["calibration"]
    assert found["predicted"] == approx(predicted[tenths].mean(axis=1))
    assert found["observed"] == approx(NEW.y.to_numpy()[tenths].mean(axis=1))
    monkeypatch.setattr(calibration, "MAX_POINTS", 200)
    monkeypatch.setattr(calibration, "POOLED_POINTS", 100)
    assert score(models["y"], stored(NEW))["calibration"]["observed"] == approx(found["observed"])


@pytest.mark.parametrize("target", ["left", "tier"])
def test_the_calibration_of_classes_adds_up(models, target):
    found = score(models[target], stored(NEW))
    curve, chances = found["calibration"], ask(models[target], NEW).probabilities
    right = (NEW.left == "yes").mean() if target == "left" else found["metrics"]["accuracy"]
    said = chances[:, 1] if target == "left" else chances.max(axis=1)
    assert np.average(curve["observed"], weights=curve["rows"]) == approx(right)
    assert np.average(curve["predicted"], weights=curve["rows"]) == approx(said.mean())


def test_it_warns_as_a_prediction_does_with_the_datasets_row_numbers(models):
    new = NEW.copy()
    new.loc[:9, "y"], new.loc[[12, 30], "x"] = None, None
    new.loc[15, "plan"], new.loc[20, "x"] = "trial", -1000
    found, expected = score(models["y"], stored(new))["warnings"], ask(models["y"], new).warnings
    assert [(w.code, w.columns, w.rows) for w in found] == [
        (w.code, w.columns, w.rows) for w in expected
    ]
    assert len(found) == 4


def test_a_column_of_nulls_is_one_short_warning_over_many_blocks(models):
    new = stored(pd.DataFrame({"x": None, "plan": "pro", "y": np.arange(300_000) % 7}))
    [warning] = score(models["y"], new)["warnings"]
    assert (warning.code, warning.columns, warning.rows) == ("missing_value", ["x"], [*range(20)])
    assert "300,000" in warning.detail


def test_short_of_memory_only_a_segments_auc_is_approximate(models, monkeypatch):
    full = score(models["left"], stored(NEW), 0.3, by="plan")["segments"]
    monkeypatch.setattr(segments, "MAX_HELD_SCORES", 599)
    pooled = score(models["left"], stored(NEW), 0.3, by="plan")["segments"]
    for rough, fine in zip(pooled, full, strict=True):
        assert rough["confusion_matrix"] == fine["confusion_matrix"]
        assert 0 < abs(rough["auc"] - fine["auc"]) < 0.05


def test_many_classes_are_ranked_in_several_passes(models, monkeypatch):
    monkeypatch.setattr(scoring, "MAX_RANKED_SCORES", 1200)
    expected = roc_auc_score(NEW.tier, ask(models["tier"], NEW).probabilities, multi_class="ovr")
    assert score(models["tier"], stored(NEW))["metrics"]["auc"] == approx(expected)
