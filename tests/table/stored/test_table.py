import pickle

import pytest

from service.errors import InvalidInputError
from service.table import ColumnSpec, ReadOptions, StoredTable, ingest
from tests.table.tables import LIMIT, listed, saved

TEXT = "n,code,day,word\n2,07,2024-01-31,a\n,,,b\n20240131,010,2024-02-01,c\n"


@pytest.fixture
def table(tmp_path):
    ingest(saved(tmp_path, TEXT), tmp_path / "stored", ReadOptions(), LIMIT)
    return StoredTable(tmp_path / "stored")


def read(table, name, kind):
    wanted = [ColumnSpec(name, kind)]
    return listed([table.read(0, wanted)], wanted)[name]


def test_numbers_are_aligned_views_of_what_was_read(table):
    numbers = table.read(0, [ColumnSpec("n", "number")]).numbers("n")
    assert (numbers.flags.owndata, numbers.flags.writeable, numbers.flags.aligned) == (
        False,
        False,
        True,
    )


def test_a_table_in_use_can_be_sent_to_another_process(table):
    assert read(table, "word", "text") == read(pickle.loads(pickle.dumps(table)), "word", "text")


def test_a_column_can_be_read_as_another_type(table):
    assert read(table, "n", "category") == ["2", None, "20240131"]
    assert read(table, "code", "number") == [7, None, 10]
    assert read(table, "day", "category") == ["2024-01-31", None, "2024-02-01"]


@pytest.mark.parametrize(("name", "kind"), [("word", "number"), ("n", "date"), ("day", "number")])
def test_a_type_that_the_cells_do_not_fit_is_refused(table, name, kind):
    with pytest.raises(InvalidInputError, match=repr(name)):
        read(table, name, kind)
