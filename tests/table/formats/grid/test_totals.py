import numpy as np
import pandas as pd
import pytest

from tests.table.tables import load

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


@pytest.mark.parametrize("notes", ["", "TableSource: the till,,\n,,\nIn euros,,\n"])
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
    table = load(f"shop,units,takings\n{body}{total('Grand Total')}")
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
