import numpy as np
import pandas as pd
import pytest

from service.table import ColumnSpec
from tests.table.tables import load, to_predict

random = np.random.default_rng(0)
SALES = pd.DataFrame(
    {
        "shop": np.repeat(list("abcd"), 15),
        "units": random.integers(1, 50, 60),
        "takings": random.uniform(100, 900, 60).round(2),
    }
)
CLEAN = SALES.to_csv(index=False)


def total(label, rows=SALES):
    return f"{label},{rows.units.sum()},{rows.takings.sum():.2f}\n"


@pytest.mark.parametrize("notes", ["", "Source: the till,,\n,,\nIn euros,,\n"])
@pytest.mark.parametrize("label", ["Total", "All", "Gesamtergebnis", "Total général", "Yhteensä"])
def test_a_last_row_of_sums_is_left_out_whatever_its_label(label, notes):
    table = load(CLEAN + total(label) + notes)
    assert (table.columns, table.warnings) == (load(CLEAN).columns, {"skipped_lines"})


@pytest.mark.parametrize("repeats", [1, 1500])
@pytest.mark.parametrize("label", ["{} Total", "Total {}", "Subtotal", "{} Ergebnis"])
def test_subtotals_are_left_out(label, repeats):
    groups = [(rows.to_csv(index=False, header=False), rows) for _, rows in SALES.groupby("shop")]
    totals = [total("{}", rows) for _, rows in groups]
    body = "".join(
        text + sums.format(label.format(f"{n}{index}"))
        for n in range(repeats)
        for index, ((text, _), sums) in enumerate(zip(groups, totals, strict=True))
    )
    table = load(f"shop,units,takings\n{body}{total('Grand Total', pd.concat([SALES] * repeats))}")
    assert table.columns["units"] == SALES.units.tolist() * repeats
    assert table.warnings == {"skipped_lines"}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "Total Wine,3,4\nb,1,2\nb,5,5\nTotal Gas,7,8\n",
        CLEAN + "e,9000,90000\n",
        "name,visits\n" + "".join(f"n{n},{v}\n" for n, v in enumerate("010010201005")),
        "word,kind\na,x\nb,x\nc,y\noverall,y\n",
        "rating,rooms\nGood,3\nPoor,3\nAverage,3\n",
        "sex,people\n" + "M,2\nF,3\nTotal,5\n" * 9,
    ],
)
def test_rows_that_only_look_like_totals_are_kept(text):
    assert load(text).description.rows == text.count("\n") - 1


def test_a_firm_called_total_is_kept_among_subtotals():
    text = "shop,y\n" + "a,100\nb,200\nSubtotal,300\n" * 5 + "Total Wine,50\nSum Ltd,7\nc,1\n"
    assert load(text).columns["y"] == [100, 200] * 5 + [50, 7, 1]


@pytest.mark.parametrize("repeats", [1, 3000])
def test_a_total_that_does_not_add_up_is_data(repeats):
    table = load(CLEAN + CLEAN.split("\n", 1)[1] * repeats + "Total,9000000,900000000\n")
    assert (table.columns["shop"][-1], "kept_total" in table.warnings) == ("Total", True)


def test_sums_under_a_table_of_numbers_are_left_out():
    figures = SALES.drop(columns="shop").to_csv(index=False)
    assert load(figures + total("")[1:]).description.rows == 60


def test_an_option_keeps_every_row():
    assert load(CLEAN + total("Total") + "Source: us,,\n", all_rows=True).description.rows == 62


@pytest.mark.parametrize("wanted", [["g", "x"], ["x"]])
@pytest.mark.parametrize("levels", [("BP", "Esso"), (2020, 2021)])
@pytest.mark.parametrize("last", ["Total,60", "Average,15", ",60"])
def test_a_row_that_can_be_predicted_is_never_left_out(wanted, levels, last):
    text = "g,x\n" + "{},10\n{},20\n".format(*levels) * 2 + last + "\n"
    specs = [ColumnSpec(name, "number" if name == "x" else "category") for name in wanted]
    assert len(to_predict(text, specs)[0]["x"]) == 5


def test_a_total_that_cannot_be_predicted_is_left_out():
    text = "day,x\n2024-01-01,1\n2024-01-02,2\nTotal,3\n"
    read, notices = to_predict(text, [ColumnSpec("day", "date"), ColumnSpec("x", "number")])
    assert (read["x"], [notice.code for notice in notices]) == ([1, 2], ["skipped_lines"])
