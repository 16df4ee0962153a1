import io
import zipfile

import pytest

from service.table.formats.expansion import expanded_bytes
from tests.table.tables import LIMIT, load, refusal, saved, workbook

TEXT = "x,y\n" + "1,2\n" * 500


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("content", [TEXT, workbook(a=[["x", "y"], *[[1, 2]] * 500])], ids=type)
def test_a_zip_of_one_table_is_read(content):
    table = load(zipped({"a/": "", "a/t": content, "__MACOSX/a/._t": "x", "README.md": "Hi"}))
    assert table.columns == load(TEXT).columns
    assert table.description.reading["compression"] == "zip"


def test_a_zip_of_several_is_refused_with_their_names():
    assert "'a.csv', 'b.csv'" in refusal(zipped({"a.csv": TEXT, "b.csv": TEXT})).detail


def test_a_damaged_zip_is_refused():
    content = zipped({"t": TEXT})
    assert refusal(content[:-30]).code == "bad_file"
    assert refusal(content[:35] + b"oops" + content[39:]).code == "bad_file"


def test_a_zip_counts_as_its_contents(tmp_path):
    assert refusal(zipped({"t": TEXT}), max_bytes=1000).code == "too_large"
    assert expanded_bytes(saved(tmp_path, zipped({"t": TEXT})), LIMIT) == len(TEXT)


def test_an_open_document_sheet_is_read():
    def cell(kind, more="", text=""):
        opening = f'<table:table-cell office:value-type="{kind}" {more}>'
        return f"{opening}<text:p>{text}</text:p></table:table-cell>"

    day = cell("date", 'office:date-value="2024-02-29" table:number-rows-spanned="2"')
    cells = [
        cell("string", text="day") + cell("string", text="y"),
        day + cell("float", 'office:value="1.5"'),
        "<table:covered-table-cell/>" + cell("float", 'office:value="2"'),
    ]
    rows = "".join(f"<table:table-row>{row}</table:table-row>" for row in cells)
    content = (
        '<office:document-content><office:body><office:spreadsheet><table:table table:name="a">'
        f"{rows}</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    files = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": content,
    }
    table = load(zipped(files))
    assert table.columns == {"day": ["2024-02-29"] * 2, "y": [1.5, 2]}
    assert table.description.reading["format"] == "ods"


def test_a_cover_sheet_is_not_taken_for_the_table():
    book = workbook(cover=[["Our sales"], ["Made in May"]], data=[["x"], [1]])
    assert "?sheet=" in refusal(book).detail
