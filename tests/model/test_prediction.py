from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from service.errors import InvalidInputError
from service.evaluation.scoring import score
from service.features.plan import Plan
from service.model.importing import read_document
from service.table import Spelling
from tests.fitting import ask, exact, exported, stored, synthetic, warned

COLOURS = {
    "colour": ["red", "red", "red", "blue"] * 2,
    "x": range(8),
    "y": [0, 1, 2, 11, 4, 5, 6, 15],
}


def labelled(no, yes, **options):
    return exact({"x": range(1, 7), "y": [no, no, yes, no, yes, yes]}, **options)


@pytest.mark.parametrize(
    ("no", "yes"), [("No", "Yes"), (-1, 1), (0.5, 2), (False, True), ("cat", "dog"), ("N", "Y")]
)
def test_labels_come_back_as_given(no, yes):
    found = ask(labelled(no, yes), [{"x": 1}, {"x": 6}])
    assert found.predictions == found.classes == [no, yes]
    assert [type(label) for label in found.classes] == [type(no), type(yes)]


def test_the_positive_label_is_the_one_asked_for_else_the_previous_else_the_rarer():
    table = {"x": [1, 2, 3, 4, 5, 7], "y": ["ok", "ok", "bad", "ok", "ok", "bad"]}
    previous = {"previous_classes": ["bad", "ok"]}
    assert exact(table).classes == ["ok", "bad"]
    assert exact(table, given=previous).classes == ["bad", "ok"]
    assert exact(table, given=previous, positive="BAD").classes == ["ok", "bad"]
    assert labelled(0, 1, positive="0").classes == [1, 0]


def test_the_positive_class_is_predicted_from_the_threshold_up():
    model, row = labelled("no", "yes", threshold=0.9), [{"x": 4}]
    chance = float(ask(model, row).probabilities[0, 1])
    assert ask(model, row).predictions == ["no"]
    assert ask(model, row, threshold=chance).predictions == ["yes"]
    assert ask(model, row, threshold=np.nextafter(chance, 1)).predictions == ["no"]


def test_odd_cells_are_filled_and_reported_by_row():
    rows = [
        {"colour": c, "x": x}
        for c, x in [("RED", 2), ("green", 2), (None, 2), ("red", None), ("red", 99)]
    ]
    found = ask(exact(COLOURS), rows)
    assert found.predictions == pytest.approx([2, 4, 4, 3.5, 99])
    assert {(w.code, *w.columns, *w.rows) for w in found.warnings} == {
        ("unseen_level", "colour", 1),
        ("missing_value", "colour", 2),
        ("missing_value", "x", 3),
        ("out_of_range", "x", 4),
    }


@pytest.mark.parametrize(
    ("row", "options", "words"),
    [
        ({"colour": "green", "x": 1}, {"strict": True}, "Row 0, column 'colour'"),
        ({"colour": "red", "x": None}, {"strict": True}, "Row 0, column 'x'"),
        ({"colour": "red", "x": 1e200}, {}, "'x' is so large"),
        ({"colour": "red", "x": 1}, {"threshold": 0.5}, "threshold"),
    ],
)
def test_refusals_name_their_cause(row, options, words):
    with pytest.raises(InvalidInputError, match=words):
        ask(exact(COLOURS, degree=2), [row], **options)


def test_contributions_are_measured_from_the_average_row():
    found = ask(exact(COLOURS), [{"colour": "blue", "x": 5.5}], explain=True).to_json()
    assert found["baseline"] == pytest.approx(5.5)
    assert found["contributions"] == [pytest.approx({"colour": 6, "x": 2})]


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_contributions_sum_to_the_raw_score(classes):
    table = synthetic(200, 2, classes).assign(kind=list("abcd") * 50)
    table.loc[::11, "x0"] = np.nan
    found = ask(exact(table, degree=2, l2=1), table, explain=True)
    scores = np.array(found.explanation.baseline) + found.explanation.values.sum(axis=1)
    if not classes:
        np.testing.assert_allclose(scores, found.predictions)
    else:
        odds = np.log(found.probabilities[:, 1] / found.probabilities[:, 0])
        np.testing.assert_allclose(scores if classes == 2 else scores[:, 1] - scores[:, 0], odds)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["no", "yes", "NA"], 2),
        (["N", "Y", "?"], 2),
        (["NO", "YES", "NA"], 2),
        (["EU", "APAC", "NA"], 3),
        (["Mild", "Severe", "None"], 3),
    ],
)
def test_a_target_that_says_it_is_missing_is_not_a_class(labels, classes):
    model = exact({"x": range(12), "y": labels * 4})
    assert (len(model.classes), model.fit.rows) == (classes, 4 * classes)


def test_a_text_with_no_known_word_can_be_explained():
    model = exact({"note": ["a b", "c d", "e f"], "y": [1, 2, 6]}, types={"note": "text"})
    assert ask(model, [{"note": "a"}], explain=True).contributions == [{"note": 0}]


@pytest.mark.parametrize(
    "write", [partial(pd.DataFrame.to_json, orient="records"), pd.DataFrame.to_parquet]
)
@pytest.mark.parametrize(("no", "yes"), [("0", "1"), ("2", "10.5"), ("false", "true"), (0, 1)])
def test_a_format_that_tells_strings_from_numbers_gets_its_own_labels_back(no, yes, write):
    dataset = stored({"x": range(1, 8), "y": [no, no, yes, no, yes, yes, yes]}, write)
    model = read_document(exported(exact(dataset)))
    found = ask(model, [{"x": 1}, {"x": 7}])
    assert found.predictions == found.classes == [no, yes]
    assert exact(dataset, positive=no).classes == [yes, no]


def test_a_column_called_intercept_has_a_term_of_its_own():
    model = exact({"intercept": [1, 2, 4], "y": [3, 5, 9]})
    assert dict(zip(model.terms, model.theta, strict=True)) == {"intercept": 1, "`intercept`": 2}


@pytest.mark.parametrize(
    ("levels", "asked", "types"),
    [
        (["2024-01", "2024-02"], ["2024-02", "1 Feb 2024"], {"x": "category"}),
        (["13/01/2024", "11/02/2024"], ["11/02/2024", "2024-02-11"], {"x": "category"}),
        (["3+", "2"], [2, "2.0"], None),
        (["none", "2.0"], [2, "2"], None),
        (["No", "Yes"], [True, 1, "y"], None),
    ],
)
def test_a_level_is_known_in_other_spellings(levels, asked, types):
    model = exact({"x": levels * 3, "y": [0, 100] * 3}, types=types)
    model = read_document(exported(model))
    assert ask(model, [{"x": cell} for cell in asked]).predictions == pytest.approx(
        [100] * len(asked)
    )


def test_a_score_knows_the_stand_ins_of_the_models_own_dataset():
    model = exact({"x": [1, 2, 3], "y": [1, 2, 3]})
    column = replace(model.plan.columns[0], spelling=Spelling(".", na=["-999"]))
    model = replace(model, plan=Plan([column], model.plan.terms))
    assert score(model, stored({"x": [1, -999], "y": [1, 2]}))["metrics"]["rmse"] < 1e-12


def test_a_constant_target_is_named():
    assert warned(exact({"x": [1, 2, 3], "y": [0, 0, 0]}), "constant") == {"y"}


@pytest.mark.parametrize(
    ("cells", "ordinary", "far"),
    [
        (range(73), [-5, 80, 100], [-60, 140]),
        (pd.date_range("2023-01-01", "2023-12-31"), ["2024-09-01"], ["2026-01-01", "1970-01-01"]),
        (pd.date_range("2023-01-01", periods=48, freq="h"), ["2023-01-07"], ["2023-03-01"]),
    ],
)
def test_only_values_far_outside_the_range_are_warned_of_and_refused(cells, ordinary, far):
    model = exact({"x": cells, "y": np.arange(len(cells)) - 9})
    found = ask(model, [{"x": cell} for cell in [*far, *ordinary]]).warnings
    assert [w.rows for w in found if w.code == "out_of_range"] == [list(range(len(far)))]
    with pytest.raises(InvalidInputError, match="Row 0, column 'x': out of range"):
        ask(model, [{"x": far[0]}], strict=True)


@pytest.mark.parametrize(
    ("lowest", "warnings"), [(0, [("negative_prediction", "y", 1)]), (-0.1, [])]
)
def test_a_negative_prediction_is_warned_of_if_the_target_never_was(lowest, warnings):
    model = exact({"x": range(10), "y": np.arange(10) / 3 + lowest})
    found = ask(model, [{"x": 0}, {"x": -1}], strict=True).warnings
    assert [(w.code, *w.columns, *w.rows) for w in found] == warnings
