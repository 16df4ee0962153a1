import io
import zipfile
from datetime import datetime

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


def test_another_archive_is_refused():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", "x\n1\n")
    assert "Send the table itself" in refusal(buffer.getvalue()).detail
