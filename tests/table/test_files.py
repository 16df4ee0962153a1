import gzip
import io
import json
import random
import subprocess
import sys
import unicodedata
from contextlib import suppress

import numpy as np
import orjson
import pandas as pd
import pytest

from service.errors import InvalidInputError, ThetaError
from service.table import ColumnSpec, Description, ReadOptions, Spelling, ingest
from tests.table.tables import LIMIT, column, load, saved, to_predict

CLEAN = pd.DataFrame(
    {
        "size": [812.125, 1950.5, -1204.75, 640.25, 2210.0, 999.5],
        "rooms": [2, 5, 3, 1, 4, 2],
        "city": ["Nîmes", "Orléans", "Nîmes", "Le Mans", "Orléans", "Orléans"],
        "sold": pd.to_datetime([f"2023-0{month}-{month * 4:02}" for month in range(1, 7)]),
        "new": [True, False, False, True, False, True],
    }
)
TEXT = CLEAN.to_csv(index=False)
WITH_ISO = CLEAN.astype({"sold": str})


def written(writer):
    writer(buffer := io.BytesIO(), index=False)
    return buffer.getvalue()


def with_sizes(spell, **options):
    return CLEAN.assign(size=CLEAN["size"].map(spell)).to_csv(index=False, **options)


FORMS = {
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "windows-1252": TEXT.replace("\n", "\r\n").encode("cp1252"),
    "utf-16 with tabs": CLEAN.to_csv(index=False, sep="\t").encode("utf-16"),
    "carriage returns": TEXT.replace("\n", "\r"),
    "doubled carriage returns": TEXT.replace("\n", "\r\r\n"),
    "no last line end": TEXT.rstrip(),
    "decomposed accents": unicodedata.normalize("NFD", TEXT),
    "bars": CLEAN.to_csv(index=False, sep="|"),
    "all quoted": CLEAN.to_csv(index=False, quoting=1),
    "spaces before quotes": CLEAN.to_csv(index=False, quoting=1).replace(",", ", "),
    "spaces": TEXT.replace(",", " , "),
    "decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "thousands commas": with_sizes("{:,}".format),
    "thousands points": with_sizes(lambda v: f"{v:,}".translate({44: 46, 46: 44}), sep=";"),
    "currency": with_sizes("${:,}".format),
    "title": "Sales, 2023\n\n" + TEXT,
    "title with no gap": "Sales\n" + TEXT,
    "export details": "Exported,2024-01-01\nBy,Ann\n\n" + TEXT,
    "groups above the names": "House,,,Sale,\n" + TEXT,
    "sep line": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
    "empty rows": TEXT.replace("\n", "\n\n", 3) + "  \n,,,,\n,\n",
    "trailing separator": TEXT.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in TEXT.splitlines()),
    "totals": TEXT + "Total,17,,,\n",
    "day first": CLEAN.to_csv(index=False, date_format="%d.%m.%Y"),
    "month first": CLEAN.to_csv(index=False, date_format="%m/%d/%y"),
    "month names": CLEAN.to_csv(index=False, date_format="%B %d, %Y"),
    "gzip": gzip.compress(TEXT.encode()),
    "json": WITH_ISO.to_json(orient="records", indent=2),
    "json rows": json.dumps({"rows": WITH_ISO.to_dict("records")}),
    "json lists": json.dumps({"rows": WITH_ISO.to_numpy().tolist(), "columns": list(CLEAN)}),
    "json lines": WITH_ISO.to_json(orient="records", lines=True),
    "parquet": written(CLEAN.to_parquet),
    "gzipped parquet": gzip.compress(written(CLEAN.to_parquet)),
    "xlsx": written(CLEAN.to_excel),
}
WANTED = [ColumnSpec(c.name, c.type, c.spelling) for c in load(TEXT).description.columns]
EXPECTED = WITH_ISO.assign(new=CLEAN.new.map(json.dumps)).to_dict("list")


@pytest.mark.parametrize("form", FORMS)
def test_a_form_changes_nothing(form):
    table = load(FORMS[form])
    assert table.columns == EXPECTED
    assert table.types == ["number", "number", "category", "date", "category"]
    assert to_predict(FORMS[form], WANTED)[0] == EXPECTED


def test_a_description_says_what_was_read_and_survives_json():
    description = load(TEXT).description
    assert description.preview[0] == [812.125, 2, "Nîmes", "2023-01-04", "true"]
    assert (description.rows, description.warnings) == (6, [])
    assert description.reading["separator"] == ","
    stored = orjson.loads(orjson.dumps(description.to_json()))
    assert Description.from_json(stored) == description


def test_a_column_is_found_loosely_or_a_near_one_is_named():
    description = load(TEXT).description
    assert description.find(" CITY").name == "city"
    with pytest.raises(InvalidInputError, match="Did you mean 'rooms'"):
        description.find("room")


def test_a_refused_file_leaves_nothing_behind(tmp_path):
    upload = saved(tmp_path, gzip.compress(b"x,y\n1,2\n3\n"))
    with pytest.raises(InvalidInputError):
        ingest(upload, tmp_path / "stored", ReadOptions(), LIMIT)
    assert list(tmp_path.iterdir()) == [upload]


def test_doubles_are_rounded_correctly():
    numbers = np.random.default_rng(0).integers(0, 0x7FE << 52, 2000).view(np.float64).tolist()
    cells = [*map(repr, numbers), ".11019", "2.2250738585072011e-308", "9007199254740993.0"]
    assert load(column(cells)).columns["x"] == [float(cell) for cell in cells]


def test_predictions_match_names_loosely_and_ignore_other_columns():
    columns, _ = to_predict(
        "junk,CODE ,X\ninf,007,1\n1,7,02\n",
        [ColumnSpec("x", "number"), ColumnSpec("code", "category")],
    )
    assert columns == {"x": [1, 2], "code": ["007", "7"]}
    with pytest.raises(InvalidInputError, match="no column 'z'"):
        to_predict("x,y\n1,2\n", [ColumnSpec("z", "number")])


def test_a_number_trained_as_a_category_is_the_same_level_however_written():
    columns, _ = to_predict(
        column(["2.0", "2", "NA"]), [ColumnSpec("x", "category", Spelling("."))]
    )
    assert columns["x"] == ["2", "2", None]


def test_an_empty_line_is_a_null_in_one_column_and_reported_elsewhere():
    wanted = [ColumnSpec("x", "number")]
    assert to_predict('x\n\n1\n\n3\n""\n\n\n', wanted) == ({"x": [None, 1, None, 3, None]}, [])
    columns, [notice] = to_predict("x,y\n1,2\n\n,\n3,4\n\n", wanted)
    assert columns == {"x": [1, None, 3]}
    assert notice.detail.endswith(": 3.")


@pytest.mark.parametrize(
    ("text", "spelling", "expected"),
    [
        ("x;y\n1.250;a\n", Spelling(","), [1250]),
        ("x;y\n1.250;a\n", Spelling("."), [1.25]),
        ("x;y\n1.250;a\n2.5;a\n", Spelling(","), [1.25, 2.5]),
        ("x,y\n1.250,a\n", Spelling(","), [1.25]),
        ("x,y\n01/02/2024,a\n", Spelling(dates="mdy"), ["2024-01-02"]),
        ("x,y\n01/02/2024,a\n13/02/2024,a\n", Spelling(dates="mdy"), ["2024-02-01", "2024-02-13"]),
    ],
)
def test_a_files_own_evidence_decides_and_the_model_breaks_ties(text, spelling, expected):
    wanted = ColumnSpec("x", "date" if spelling.dates else "number", spelling)
    assert to_predict(text, [wanted])[0]["x"] == expected


def test_a_prediction_file_is_checked_to_its_end_first():
    with pytest.raises(InvalidInputError, match="'heavy' at line 100002"):
        to_predict("x\n" + "1\n" * 100_000 + "heavy\n", [ColumnSpec("x", "number")])


def test_serving_and_training_do_not_load_the_readers_of_files():
    code = "import sys, service.table; print({'polars', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def mutated(content, chance):
    data = bytearray(content.encode() if isinstance(content, str) else content)
    pieces = [b'"', b"\n", b",", b";", b"\0", b"\xff", b"{", b"}", b"[", b"]", b"null", b"\\ud800"]
    pieces += [
        b"1e999",
        b"-",
        b"9" * 400,
        b"\r",
        b" ",
        b"NaN",
        b"/",
        b"\xc2\xa0",
        b"[[",
        b"{}",
        b"",
    ]
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(data) + 1)
        piece = chance.choice([*pieces, chance.randbytes(1)])
        data[start : start + chance.choice([0, 1, len(piece), len(piece), 30, 3000])] = piece
    return bytes(data)


OPTIONS = [{}] * 8 + [{"header": False}, {"skip": 2}, {"na": ["2"]}, {"encoding": "utf-8"}]
OPTIONS += [{"decimal": ","}, {"dates": "ymd"}, {"separator": " "}, {"columns": list("abcde")}]
OPTIONS += [
    {"types": {"size": kind, "sold": kind}} for kind in ("number", "date", "category", "text")
]


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(seed):
    chance = random.Random(seed)
    for _ in range(100):
        content = mutated(FORMS[chance.choice(list(FORMS))], chance)
        options = chance.choice(OPTIONS)
        with suppress(ThetaError):
            table = load(content, **options)
            json.dumps(table.description.to_json(), allow_nan=False, ensure_ascii=False).encode()
            assert {len(cells) for cells in table.columns.values()} == {table.description.rows}
        with suppress(ThetaError):
            to_predict(content, WANTED, **options)
