from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

from service.errors import InvalidInputError
from service.evaluation.effects import effects
from service.evaluation.summary import summary
from service.evaluation.terminal import summary_table
from service.model.document import parse
from service.model.importing import read_document
from service.plots import Choices, Subject, draw, obstacle
from service.plots.section import Section
from tests.fitting import articles, ask, exact, exported, fit, synthetic

RELEASED = Path(__file__).parents[1] / "releases" / "0.1.0" / "documents"


def bent(rows=1200):
    rng = np.random.default_rng(0)
    (a, b), g = rng.uniform(-3, 3, (2, rows)).round(3), rng.choice(["n", "s", "w"], rows)
    y = 2 * np.sin(2 * a) + np.where(g == "n", b, -b) + 0.3 * rng.standard_normal(rows)
    return pd.DataFrame({"a": a, "b": b, "g": g, "y": y})


def items(model, **options):
    return {item["name"]: item for item in effects(model, **options)["items"]}


@pytest.fixture(scope="module")
def shaped():
    return fit(bent(), curves=["a"], pairs=[["b", "g"]], validation="none")


@pytest.mark.parametrize("options", [{}, {"curves": ["a"]}, {"class_weight": "balanced"}])
def test_importance_is_the_mean_size_of_the_ranked_contributions(options):
    table = bent()
    if "class_weight" in options:
        table["y"] = np.array(["low", "mid", "high"])[np.digitize(table.y, [-2, 0])]
    model = fit(table, validation="none", **options)
    rows = ask(model, table, explain=True).contributions
    for name, item in items(model).items():
        assert item["importance"] == approx(np.abs([row[name] for row in rows]).mean())
    sizes = [[np.abs(value).max() for value in row.values()] for row in rows]
    assert (np.diff(sizes) <= 0).all()


def test_the_tables_add_up_to_the_prediction(shaped):
    found = effects(shaped)
    tables = {tuple(t["axes"]): t["rows"] for item in found["items"] for t in item["tables"]}
    for point in tables["b", "g"][::4]:
        row = dict(zip("bg", point["at"], strict=True)) | {"a": 0.7}
        total = found["baseline"] + point["effect"]
        total += next(each["effect"] for each in tables["g",] if each["at"] == [row["g"]])
        for name in "ab":
            line = np.array([(*each["at"], each["effect"]) for each in tables[name,]])
            total += np.interp(row[name], *line.T)
        assert ask(shaped, [row]).predictions[0] == approx(total)


@pytest.mark.parametrize("errors", ["classical", "robust"])
def test_intervals_are_the_textbooks(errors):
    table = bent(200)
    design = sm.add_constant(pd.get_dummies(table.drop(columns="y"), drop_first=True, dtype=float))
    theirs = sm.OLS(table.y, design).fit(use_t=True)
    model = exact(table, errors=errors)
    row = items(model, level=0.9)["a"]["tables"][0]["rows"][-1]
    term = next(t for t in summary(model)["terms"] if t["term"] == "a")
    low, high = theirs.conf_int(0.1).loc["a"]
    margin = (high - low) / 2 * term["std_error"] / theirs.bse["a"]
    assert row["ci_high"] - row["effect"] == approx(margin * (table.a.max() - table.a.mean()))
    if errors == "classical":
        row = items(model)["g"]["tables"][0]["rows"][1]
        contrast = [0, 0, 0, 1 - design.g_s.mean(), -design.g_w.mean()]
        assert [row["ci_low"], row["ci_high"]] == approx(theirs.t_test(contrast).conf_int()[0])


def test_a_summary_has_a_row_for_each_shape_and_none_for_its_entries(shaped):
    found = summary(shaped)
    assert {"curve(a)", "pair(b, g)"} <= {row["term"] for row in found["shapes"]}
    assert not [row for row in found["terms"] if row["term"] == "a" or "[" in row["term"]]
    assert "effective df" in summary_table(shaped)
    assert shaped.outline()["pairs"] == [["b", "g"]]


def test_a_section_follows_the_curve_and_a_surface_is_refused(shaped):
    values = np.linspace(-4, 4, 30)
    along = ask(shaped, [{"a": a, "b": 1, "g": "n"} for a in values.tolist()]).predictions
    assert np.diff(Section(shaped, "a").scores(values)) == approx(np.diff(along))
    assert "without curves" in obstacle(Subject(shaped), "surface").detail


@pytest.mark.parametrize("name", ["mixed", "numeric", "softmax", "text"])
def test_released_models_have_effects(name):
    model = read_document(parse((RELEASED / f"{name}.json").read_bytes()))
    found = effects(model)
    assert found["importance"] == "estimated"
    assert found["items"][0]["importance"] > 0
    assert draw(Subject(model), "effect", "svg", Choices()).startswith(b"<?xml")


@pytest.mark.parametrize(
    ("table", "options"),
    [(synthetic(300, 3), {"degree": 3}), (synthetic(300, 3, 3), {}), (articles(90), {})],
)
def test_estimates_are_near_what_is_measured(table, options):
    model = fit(table, l2=0.01, validation="none", **options)
    name, item = next(iter(items(model).items()))
    estimated = items(replace(model, importance=()))[name]["importance"]
    assert 0.2 < estimated / item["importance"] < 2


def test_an_import_has_an_importance_for_each_part(shaped):
    assert read_document(exported(shaped)).importance == shaped.importance
    with pytest.raises(InvalidInputError, match="importance"):
        read_document(exported(shaped) | {"importance": [1.0]})


def test_beside_a_curve_levels_and_slopes_have_intervals_of_the_textbook_size():
    rng = np.random.default_rng(1)
    a, b, g = *rng.uniform(-3, 3, (2, 3000)), rng.choice(["n", "s", "w"], 3000)
    y = np.sin(2 * a) + b + (g == "n") + 0.3 * rng.standard_normal(3000)
    model = fit(pd.DataFrame({"a": a, "b": b, "g": g, "y": y}), curves=["a"], validation="none")
    found = {item["name"]: item["tables"][0] for item in effects(model)["items"]}
    assert found["g"]["interval"] == found["b"]["interval"] == "conditional"
    for row in found["g"]["rows"]:
        assert row["ci_high"] - row["effect"] == approx(1.96 * 0.3 * (2 / 3000) ** 0.5, rel=0.3)
    last = found["b"]["rows"][-1]
    expected = 1.96 * 0.3 * (last["at"][0] - b.mean()) / b.std() / 3000**0.5
    assert last["ci_high"] - last["effect"] == approx(expected, rel=0.05)
