import io
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import pytest

from tests.table.tables import load, refusal, workbook


def test_the_first_sheet_is_read_unless_another_is_named():
    content = workbook(Old=[["x"], [1]], New=[["x"], [2]])
    assert (load(content).columns, load(content).warnings) == ({"x": [1]}, {"assumed_sheet"})
    assert load(content, sheet="new").columns == {"x": [2]}
    assert "'Old', 'New'" in refusal(content, sheet="Other").detail


def test_an_empty_first_sheet_points_at_the_others():
    assert "'Data'" in refusal(workbook(Empty=[], Data=[["x"], [1]])).detail


def test_a_table_away_from_the_corner_is_found_and_its_rows_keep_their_numbers():
    rows = [[], [None, "Sales"], [], [None, "x", "y"], [None, 1.5, 2], [], [None, 3, 4]]
    assert load(workbook(a=rows)).columns == {"x": [1.5, 3], "y": [2, 4]}
    assert "row 8" in refusal(workbook(a=[*rows, [None, "inf", 1]])).detail


def test_cells_keep_their_own_types():
    rows = [["x", "day"], [1.234, datetime(2024, 2, 1, 6)], ["#DIV/0!", None], ["5", "13/02/2024"]]
    columns = load(workbook(a=[[*row, "z"] for row in rows])).columns
    assert columns["x"] == [1.234, None, 5]
    assert columns["day"] == ["2024-02-01T06:00:00Z", None, "2024-02-13"]


def test_another_document_is_refused():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
    assert "Send the table itself" in refusal(buffer.getvalue()).detail


@pytest.mark.parametrize("corner", [0, 2])
def test_a_cell_merged_down_a_column_stands_for_each_of_its_rows(corner):
    columns = {"region": list("NNNSS"), "shop": [1, 2, 3, 1, 2], "y": [5, None, 7, 8, 9]}
    frame = pd.DataFrame(columns).set_index(["region", "shop"])
    frame.to_excel(file := io.BytesIO(), startrow=corner, startcol=corner)
    assert load(file.getvalue()).columns == columns


def test_a_name_merged_down_two_header_rows_names_its_column():
    book = openpyxl.Workbook()
    for row in (["region", "sales"], [None, "units", "euros"], ["N", 1, 2], ["S", 3, 4]):
        book.active.append(row)
    book.active.merge_cells("A1:A2")
    book.active.merge_cells("B1:C1")
    book.save(file := io.BytesIO())
    assert load(file.getvalue()).columns == {"region": ["N", "S"], "units": [1, 3], "euros": [2, 4]}


def test_merging_repeats_neither_a_tall_row_nor_an_amount():
    book = openpyxl.Workbook()
    for row in (["order", "item", "paid"], ["a", "pen", 5], [], ["b", "ink", 9], [None, "nib"]):
        book.active.append(row)
    for cells in ("A2:A3", "B2:B3", "C2:C3", "A4:A5", "C4:C5"):
        book.active.merge_cells(cells)
    book.save(file := io.BytesIO())
    columns = load(file.getvalue()).columns
    assert (columns["order"], columns["paid"]) == (["a", "b", "b"], [5, 9, None])
