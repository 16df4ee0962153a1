import csv
import io
import json

import pytest
from pytest import approx

from tests.running import ok, refusal

CSV = {"Accept": "text/csv"}


@pytest.fixture(scope="module")
def line(api):
    return f"/v1/models/{api.fit()['id']}/predict"


@pytest.fixture(scope="module")
def labels(api):
    model = api.fit("x,y\n1,=no\n2,=no\n3,yes\n4,=no\n5,yes\n6,yes\n")
    return f"/v1/models/{model['id']}/predict"


def sheet(reply):
    assert reply.headers["Content-Type"].startswith("text/csv"), reply.text
    return list(csv.DictReader(io.StringIO(reply.text)))


@pytest.mark.parametrize(
    "way",
    [
        {"data": '[{"x": 5}, {"X": 6}]'},
        {"data": '{"columns": ["x"], "rows": [[5], [6]]}'},
        {"data": '{"x": 5}\n{"x": 6}\n'},
        {"data": "x\n5\n6\n"},
        {"data": "5\n6\n", "params": {"columns": "x"}},
        {"files": {"file": "x,z\n5,a\n6,b\n"}},
    ],
    ids=str,
)
def test_any_form_of_table_gets_the_same_predictions(api, line, way):
    assert ok(api.post(line, **way))["predictions"] == approx([11, 13])


def test_options_go_beside_the_rows_or_in_the_query_but_may_not_disagree(api, labels):
    rows = [{"x": 5}]
    beside = ok(api.post(labels, json={"rows": rows, "threshold": 0.99}))
    assert beside["predictions"] == ["=no"]
    assert ok(api.post(f"{labels}?threshold=0.99", json=rows)) == beside
    both = api.post(f"{labels}?threshold=0.1", json={"rows": rows, "threshold": 0.99})
    assert "twice" in refusal(both, 422)


def test_an_option_inside_a_file_is_never_ignored(api, labels):
    body = json.dumps({"rows": [{"x": 5}], "threshold": 0.99}).encode("utf-8-sig")
    assert "threshold" in refusal(api.post(labels, data=body), 422)


def test_csv_holds_what_json_does(api, line):
    query, table = {"explain": "true", "interval": 0.9}, "x,z\n2,a\n,b\n"
    answer = ok(api.post(line, data=table, params=query))
    rows = sheet(api.post(line, data=table, params=query, headers=CSV))
    assert [float(row["prediction"]) for row in rows] == answer["predictions"]
    assert [[float(r["interval_low"]), float(r["interval_high"])] for r in rows] == answer[
        "intervals"
    ]
    assert [{"x": float(row["contribution_x"])} for row in rows] == answer["contributions"]
    assert [row["warnings"] for row in rows] == ["", f"{answer['warnings'][0]['code']}: x"]


def test_formulas_stay_text_in_csv(api, labels):
    ids = ["=1+1", "=A1", "@SUM(A1)", "-2+3", "+cmd|x!A0", "-A7 B1", "-A7", "@bob", "-7"]
    body = {"rows": [{"x": 1, "=id": id} for id in ids], "keep": ["=id"]}
    rows = sheet(api.post(labels, json=body, headers=CSV))
    assert [row["'=id"] for row in rows] == [f"'{id}" for id in ids[:-3]] + ids[-3:]
    assert rows[0]["prediction"] == "'=no"


def test_kept_columns_stay_beside_their_rows_through_a_large_file(api, line):
    table = "id,x\n" + "".join(f"{row:07},{row % 4 + 1}\n" for row in range(150_000))
    rows = sheet(api.post(f"{line}?keep=id,x", data=table, headers=CSV))
    assert [row["id"] for row in rows] == [f"{row:07}" for row in range(150_000)]
    assert all(abs(float(row["prediction"]) - 2 * int(row["x"]) - 1) < 1e-9 for row in rows)


def test_a_kept_json_id_keeps_its_digits(api, line):
    body = {"rows": [{"x": 1, "id": 2**53 + 1}, {"x": 2, "id": None}], "keep": ["id"]}
    assert ok(api.post(line, json=body))["kept"] == {"id": [str(2**53 + 1), None]}


def test_a_fault_in_the_last_row_is_an_error_and_not_half_a_file(api, line):
    table = "x,z\n" + "1,a\n" * 150_000 + ",a\n"
    assert "150000" in refusal(api.post(f"{line}?strict=true", data=table, headers=CSV), 422)


def test_a_table_that_is_encoded_in_slices_keeps_its_order_and_row_numbers(api):
    model = api.fit("x,y\n" + "".join(f"{x},{x * x}\n" for x in range(40)), degree=12)
    xs = [row % 40 for row in range(200_000)]
    answer = api.predict(model["id"], [[x] for x in [*xs, None]], columns=["x"])
    assert [round(value) for value in answer["predictions"][:-1]] == [x * x for x in xs]
    assert answer["warnings"][0]["rows"] == [200_000]


def test_clustering_needs_no_target_and_gives_distances(api):
    model = api.model(api.job(api.upload("x\n0\n2\n10\n12\n"), None, task="clustering", clusters=2))
    rows = sheet(api.post(f"/v1/models/{model['id']}/predict", data="x\n1\n11\n", headers=CSV))
    assert {row["prediction"] for row in rows} == {"0", "1"}
    assert [float(row["distance"]) for row in rows] == approx([0, 0], abs=1e-6)


def test_a_row_that_changes_how_another_is_read_is_warned_of(api):
    model = api.fit("day,y\n13/01/2024,1\n14/02/2024,2\n15/03/2024,4\n")["id"]

    def codes(*days):
        text = "".join(f"{cell}\n" for cell in ("day", *days))
        in_a_file = ok(api.post(f"/v1/models/{model}/predict", data=text))
        replies = in_a_file, api.predict(model, [{"day": day} for day in days])
        return [[warning["code"] for warning in reply["warnings"]] for reply in replies]

    assert codes("03/02/2024", "02/13/2024") == [["other_spelling"]] * 2
    assert codes("03/02/2024", "13/02/2024") == codes("02/13/2024") == [[], []]


def test_kept_cells_and_names_are_quoted_in_csv(api, line):
    cells, name = ["a,b", 'say "hi"', "two\nlines", "=1,2", None], 'the "id", kept'
    body = {"rows": [{"x": 1, name: cell} for cell in cells], "keep": [name]}
    rows = sheet(api.post(line, json=body, headers=CSV))
    assert [row[name] for row in rows] == [*cells[:3], "'=1,2", ""]
