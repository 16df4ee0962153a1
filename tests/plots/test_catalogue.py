import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from service.errors import InvalidInputError, NotFoundError
from service.plots import KINDS, Choices, Subject, draw, draw_cost, obstacle
from tests.fitting import articles, features, synthetic

SUPERVISED = {"cost", "surface", "surface-3d", "fit", "learning-curve", "importance", "effect"}
X = np.linspace(-1, 1, 24)
NOISE = np.random.default_rng(0).standard_normal(24)
CLUSTERING = {"target": None, "task": "clustering"}


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def drawn(subject, kind, **choices):
    return texts(draw(subject, kind, "svg", Choices(**choices)))


def possible(subject):
    return {kind for kind in KINDS if obstacle(subject, kind) is None}


@pytest.mark.parametrize(
    ("table", "options", "kinds"),
    [
        (synthetic(80, 3), {}, {*SUPERVISED, "residuals"}),
        (synthetic(80, 3, 2), {}, {*SUPERVISED, "boundary", "roc", "calibration"}),
        (synthetic(80, 3, 3), {}, {*SUPERVISED, "boundary"}),
        (articles(90), {}, SUPERVISED - {"fit"}),
        (features(synthetic(80, 3)), CLUSTERING, {"cost", "clusters"}),
        (features(articles(90)), {**CLUSTERING, "clusters": 2}, {"cost", "clusters"}),
    ],
)
def test_each_task_has_its_plots_and_is_told_why_not_the_others(trained, table, options, kinds):
    subject = trained(table, **options)
    for kind in kinds:
        assert draw(subject, kind, "png", Choices()).startswith(b"\x89PNG")
    for kind in KINDS.keys() - kinds:
        with pytest.raises(NotFoundError, match=f"'{kind}' needs a"):
            drawn(subject, kind)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("table", "options"),
    [
        ({"x": X, "y": 2 * X}, {}),
        ({"x": X, "y": 0 * X}, {"task": "regression"}),
        ({"x": [1, 2], "y": [0, 1]}, {}),
        ({"x": X, "y": X > 0}, {"l2": 0}),
        ({"x": X, "twice": 2 * X, "y": X + NOISE}, {"l2": 0}),
        ({"x": X * 1e120, "z": NOISE * 1e-120, "y": (X + NOISE) * 1e100}, {}),
        ({"x": 1e15 + np.arange(24), "y": NOISE}, {}),
        ({"x": np.where(X < 0, np.nan, X), "z": NOISE, "y": np.arange(24) % 2}, {}),
        ({"day": pd.date_range("2020-01-01", periods=24, freq="20D"), "y": X + NOISE}, {}),
        ({"x": X, "y": NOISE}, {"degree": 20, "l2": 0}),
        ({"x": X, "z": NOISE, "y": X + NOISE}, {"l1": 1e6, "intercept": False}),
        ({"x": X, "z": NOISE, "y": [f"c{row // 2}" for row in range(24)]}, {}),
        ({"kind": list("abc") * 8}, {**CLUSTERING, "clusters": 3}),
        ({"x": X}, {**CLUSTERING, "clusters": 20}),
    ],
)
def test_awkward_models_are_drawn_without_a_stray_nan(trained, table, options):
    subject = trained(table, **options)
    for kind in possible(subject):
        assert not re.search(r"\b(nan|inf)\b", " ".join(drawn(subject, kind))), kind


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("name", ["<b>$_vs_$", "$\\frac{$", "_own", "面積 مساحة 🏠", "a]]>&b"])
def test_a_name_in_any_script_stays_text(trained, name):
    subject = trained({name: X, "z": NOISE, "y": np.where(np.arange(24) % 3, name, "other")})
    assert drawn(subject, "boundary").count(name) == 2  # On an axis, and in the legend.
    assert draw(subject, "surface-3d", "png", Choices(x=name)).startswith(b"\x89PNG")


def test_what_xml_cannot_hold_becomes_a_space():
    assert "a b c d" in texts(draw_cost({"iteration": [], "cost": []}, "a\x00b\x1bc\uffffd", "svg"))


@pytest.mark.parametrize("costs", [[], [0.0], [1, 1e150, 1e307, None], [1, 1e-30, 0], [5, 5]])
def test_any_history_of_costs_is_drawn(costs):
    svg = draw_cost({"iteration": range(len(costs)), "cost": costs}, "Failed", "svg")
    assert ("No cost has been recorded." in texts(svg)) == (not costs)
    assert b"mathdefault" not in svg


def test_without_rows_a_plot_works_or_says_why_not(trained):
    whole = trained(synthetic(80, 2, 2))
    deleted = replace(whole, table=None, absence="the dataset was deleted")
    assert possible(whole) - possible(deleted) == {"surface", "surface-3d"}
    assert "dataset was deleted" in obstacle(deleted, "surface").detail
    assert any("dataset was deleted" in text for text in drawn(deleted, "boundary"))
    imported = Subject(whole.model)
    assert possible(deleted) - possible(imported) == {"cost"}
    assert "imported" in obstacle(imported, "cost").detail
    assert all(drawn(imported, kind) for kind in possible(imported))


@pytest.mark.parametrize(
    ("kind", "choices", "complaint"),
    [
        ("roc", {"x": "x0"}, "x does not apply"),
        ("boundary", {"x": "x9"}, "'x9' is not among .*'x0', 'x1'"),
        ("boundary", {"x": "x0", "y": "X0"}, "are the same"),
        ("boundary", {"threshold": 1.5}, "from 0 to 1"),
        ("surface", {"label": "1"}, "three or more"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(trained, kind, choices, complaint):
    with pytest.raises(InvalidInputError, match=complaint):
        drawn(trained(synthetic(40, 2, 2), validation="none"), kind, **choices)


def test_threads_draw_the_same_bytes_as_one_alone(trained):
    subject = trained(synthetic(80, 2, 2))
    asked = [(kind, format) for kind in ("boundary", "roc", "surface") for format in ("svg", "png")]
    alone = [draw(subject, *each, Choices()) for each in asked]
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(lambda each: draw(subject, *each, Choices()), asked)) == alone


def test_matplotlib_is_not_loaded_until_something_is_drawn():
    code = "import sys, service.api.app; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_long_legend_counts_what_it_leaves_out(trained):
    shown = drawn(trained({"x": X, "z": NOISE}, **CLUSTERING, clusters=14), "clusters")
    assert shown[-2:] == ["cluster 10", "3 more"]
