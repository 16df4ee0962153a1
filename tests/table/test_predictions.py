"""A model's columns, as an upload left them, meet files and rows that are written otherwise."""

import io
import json
import zipfile

import pytest

from service.errors import InvalidInputError
from service.table import ColumnSpec, RowReader
from tests.table.tables import column, listed, load, to_predict, workbook

DAY, X = ColumnSpec("day", "date"), ColumnSpec("x", "number")


def trained(content, **options):
    first = load(content, **options).description.columns[0]
    return ColumnSpec(first.name, first.type, first.spelling)


def as_rows(cells, spec):
    return listed([RowReader([spec]).read([{spec.name: c} for c in cells])], [spec])[spec.name]


def as_json_file(cells, spec):
    return to_predict(json.dumps({spec.name: dict(enumerate(cells))}), [spec])[0][spec.name]


@pytest.mark.parametrize("read", [as_rows, as_json_file])
class TestBothRoutes:
    @pytest.mark.parametrize(
        ("cells", "dates"),
        [
            ([1704067200000, None], ["2024-01-01", None]),
            ([1704067200500, 1000], ["2024-01-01T00:00:00.500Z", "1970-01-01T00:00:01Z"]),
            ([-86400000], ["1969-12-31"]),
            ([20240101], ["2024-01-01"]),
            ([202401011830], ["2024-01-01T18:30:00Z"]),
        ],
    )
    def test_numbers_are_dates(self, read, cells, dates):
        assert read(cells, DAY) == dates

    @pytest.mark.parametrize("number", [1704067200, 1728000000, 0, 44930, 1704067200000000000])
    def test_other_counts_of_time_are_refused(self, read, number):
        with pytest.raises(InvalidInputError, match="not a date"):
            read([number], DAY)

    def test_a_stand_in_among_epochs_is_missing(self, read):
        spec = trained(column(["2024-01-01"]), na=["-999"])
        assert read([1704067200000, -999], spec) == ["2024-01-01", None]

    def test_a_model_of_serial_dates_takes_either_form(self, read):
        spec = trained(column([44930, 44931], name="date"))
        assert read([44930.75], spec) == ["2023-01-04T18:00:00Z"]
        assert read(["44930", "2023-01-05"], spec) == ["2023-01-04", "2023-01-05"]

    def test_a_point_among_large_numbers_needs_a_witness(self, read):
        spec = trained(column([950, 612000]))
        with pytest.raises(InvalidInputError, match="thousands mark"):
            read(["590.109", "950"], spec)
        assert read([590.109], spec) == [590.109]
        assert read(["590.109", "2.5"], spec) == [590.109, 2.5]
        assert read(["590.109", "1.200.000"], spec) == [590109, 1200000]


@pytest.mark.parametrize("separator", ",;\t")
def test_thousands_points_in_a_file(separator):
    file, large = column(["590.109"], separator), trained(column([950, 612000]))
    with pytest.raises(InvalidInputError, match=r"'590\.109' at line 2"):
        to_predict(file, [large])
    assert to_predict(file, [large], decimal=",")[0] == {"x": [590109]}
    assert to_predict(file, [trained(column(["612.000", "9"]), decimal=",")])[0] == {"x": [590109]}
    for cells in ([0.5, 612000], [3, 900], [3, 2000]):
        assert to_predict(file, [trained(column(cells))])[0] == {"x": [590.109]}


def test_a_remembered_code_page_applies_inside_a_zip():
    for encoding in ("cp1251", "utf-8"):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.writestr("rows.csv", "city,x\nОмск,1\n".encode(encoding))
        read, _ = to_predict(buffer.getvalue(), [ColumnSpec("city", "category")], "cp1251")
        assert read == {"city": ["Омск"]}


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1,2\n,\n\n3,4\n,\n,\n",
        "x,y\n1,2\n,\n3,4\n,\nSource: a survey of shops,\n",
        "x,y\n1,2\n,\n3,4\n,\nTotal,6\n",
        workbook(a=[["x", "y"], [1, 2], [], [3, 4], [], [" ", " "]]),
    ],
    ids=["trailing", "note", "total", "sheet"],
)
def test_only_empty_rows_between_others_are_predicted(content):
    assert to_predict(content, [X])[0] == {"x": [1, None, 3]}


def test_empty_rows_keep_their_places_across_batches():
    cells = [None if row % 1000 == 1 or 9000 < row < 200_000 else row for row in range(300_000)]
    file = "x,y\n" + "".join(",\n" if cell is None else f"{cell},1\n" for cell in cells)
    assert to_predict(file, [X])[0] == {"x": cells}


def test_kept_columns_have_the_rows_that_the_features_have():
    file = "id,x,y\na,1,2\nb,3,4\nc,5,6\n,Total,12\n"
    assert to_predict(file, [X])[0] == {"x": [1, 3, 5]}
    assert to_predict(file, [ColumnSpec("id", "text")], features=[X])[0] == {"id": [*"abc"]}
