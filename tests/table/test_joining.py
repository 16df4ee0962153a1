import pickle
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from pytest import approx

from service.errors import InvalidInputError
from service.evaluation.scoring import Labelled
from service.table import ColumnSpec, ReadOptions, StoredTable, Words, ingest, join
from tests.fitting import fit, stored, synthetic
from tests.months import as_csv


@pytest.fixture
def store(tmp_path):
    numbers = count()

    def store(rows, names=None, **options):
        upload, table = tmp_path / "upload", tmp_path / f"table-{next(numbers)}"
        upload.write_text(as_csv(rows, names))
        return StoredTable(table), ingest(upload, table, ReadOptions(**options), 2**30)

    return store


def joined(*parts):
    return join({f"part {at}": part for at, part in enumerate(parts)}, lambda: None)


def cells(table, column):
    found = []
    for index in range(len(table.chunk_rows)):
        spec = ColumnSpec(column.name, column.type, column.spelling)
        read = table.read(index, [spec]).columns[column.name]
        if isinstance(read, Words):
            found += [None if code < 0 else read.values[code] for code in read.codes]
        else:
            found += [None if np.isnan(number) else number for number in read]
    return found


def rows_of(values, size=40):
    return [{"n": n, "v": values[n % len(values)]} for n in range(size)]


def assert_same(ours, theirs):
    table = pickle.loads(pickle.dumps(ours[0]))
    assert ours[1].rows == theirs[1].rows
    for column, expected in zip(ours[1].columns, theirs[1].columns, strict=True):
        assert replace(column, mean=None, sd=None) == replace(expected, mean=None, sd=None)
        assert (column.mean, column.sd) == approx((expected.mean, expected.sd))
        assert cells(table, column) == cells(theirs[0], expected)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([1.5, 2], [3000, ""]),
        (["Lyon", "Nice", "Lyon"], ["LYON", "Metz", "Metz"]),
        ([10001, 94110], ["02139", 10001]),
        ([1, 2], [1, "3+"]),
        ([""], ["red", "blue"]),
        (["2024-01-05", "2024-01-07"], [""]),
        (["true", "false"], ["true"]),
        ([f"u{n}" for n in range(40)], [f"u{n}" for n in range(40)]),
        ([f"u{n}" for n in range(40)], [f"w{n}" for n in range(40)]),
    ],
    ids=lambda values: str(values[0]),
)
def test_parts_make_the_table_of_one_file(store, first, second):
    first, second = rows_of(first), rows_of(second)
    assert_same(joined(store(first), store(second, ["v", "n"])), store(first + second))


@pytest.mark.parametrize("seed", range(5))
def test_any_cut_of_a_table_joins_back(store, seed):
    random = np.random.default_rng(seed)
    rows = [
        {"id": n, "x": random.choice(["", f"{random.normal():.4f}"]), "c": random.choice([*"abc"])}
        for n in range(60)
    ]
    edges = [0, *sorted(random.choice(range(1, 60), 3, replace=False)), 60]
    parts = [store(rows[edges[at] : edges[at + 1]], header=True) for at in range(4)]
    assert_same(joined(*parts), store(rows))


def test_a_column_that_one_part_lacks_is_missing_there(store):
    first, second = rows_of(["red", "blue"]), [{"n": 1}, {"n": 2}]
    table, description = joined(store(first), store(second))
    assert_same((table, description), store(first + second))
    assert [(w.code, w.columns) for w in description.warnings] == [("absent_column", ["v"])]


@pytest.mark.parametrize("values", [[1.5, -9], ["red", "-9"]])
def test_a_word_for_missing_holds_in_every_part(store, values):
    rows = rows_of(values)
    assert_same(joined(store(rows, na=["-9"]), store(rows)), store(rows + rows, na=["-9"]))


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (range(40), [1, 2, "unknown"], "'unknown'"),
        ([1.5, 2.5], ["2024-01-05"], "dates"),
        ([f"{n} kg" for n in range(40)], [f"{n} lb" for n in range(40)], "numbers of lb"),
    ],
)
def test_a_clash_names_its_cause(store, first, second, cause):
    table, description = joined(store(rows_of(first)), store(rows_of(second)))
    with pytest.raises(InvalidInputError, match=f"'v' holds .* in part 0, but .*{cause}.* part 1"):
        cells(table, description.find("v"))


def test_a_fit_that_streams_many_chunks_equals_that_of_one_file():
    whole = synthetic(150_000, 2).assign(kind=np.resize(["a", "b", "c"], 150_000))
    parts = joined(stored(whole[:100_000]), stored(whole[100_000:].iloc[:, ::-1]))
    assert len(parts[0].chunk_rows) > 2
    streamed = fit(Labelled(*parts), given={"memory_bytes": 0}, validation="none")
    assert streamed.theta == approx(fit(whole, validation="none").theta, rel=1e-9)
