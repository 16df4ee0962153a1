"""Whatever happens to a stored table's bytes, it gives the right cells or an error by its name."""

import os
import pickle
import random
from pathlib import Path

import orjson
import pytest
from xxhash import xxh3_64_digest

from service.errors import ThetaError
from service.table import ColumnSpec, ReadOptions, StoredTable, ingest
from service.table.stored import footer
from service.table.stored.checked import DamagedFileError
from tests.table.tables import LIMIT, saved

TEXT = "n,day,word\n2,2024-01-31,a\n,,b\n7.5,2024-02-01,c\n"
[VERSION_1] = (Path(__file__).parents[2] / "releases/0.1.0/datasets").iterdir()


def kept(folder, name, text=TEXT):
    ingest(saved(folder, text), folder / name, ReadOptions(), LIMIT)
    footer.inscribe(folder / name, name)
    return folder / name


@pytest.fixture
def file(tmp_path):
    return kept(tmp_path, "dataset_one")


def overwrite(file, content):
    """In place, since a file that is emptied and written anew makes ext4 wait for the disk."""
    with file.open("r+b") as opened:
        opened.truncate(opened.write(content))


def check_refused(file, content, rows=None):
    overwrite(file, content)
    with pytest.raises(DamagedFileError, match=f"The file of {file.name} is damaged"):
        StoredTable(file, rows).verify()


def test_every_flipped_bit_is_found(file):
    whole = file.read_bytes()
    StoredTable(file).verify()
    for bit in range(8 * len(whole)):
        flipped = bytearray(whole)
        flipped[bit // 8] ^= 1 << bit % 8
        check_refused(file, flipped)


@pytest.mark.parametrize("version", [b"0", b"1", b"3"])
def test_a_damaged_version_is_not_taken_for_another_release(file, version):
    check_refused(file, file.read_bytes().replace(b'"version":2', b'"version":' + version))


def test_a_file_of_a_later_release_is_refused(file):
    text = orjson.dumps({"version": footer.VERSION + 1})
    file.write_bytes(xxh3_64_digest(text).ljust(64, b"\0") + text + len(text).to_bytes(8, "little"))
    with pytest.raises(ThetaError, match="newer release stored dataset_one"):
        StoredTable(file).verify()


@pytest.mark.parametrize("version", [1, 2])
def test_a_file_that_lost_or_gained_bytes_is_found(file, version):
    whole, draw = (VERSION_1 if version == 1 else file).read_bytes(), random.Random(0)
    for length in range(0, len(whole), 41):
        check_refused(file, whole[:length])
    for _ in range(20):
        at, count = draw.randrange(150), draw.choice([1, 8, 64, 128])
        check_refused(file, whole[:at] + whole[at + count :])
        check_refused(file, whole + draw.randbytes(count))


def test_parts_that_changed_places_are_found(tmp_path):
    file = kept(tmp_path, "dataset_one", "a,b\n1,2\n3,4\n")
    whole = file.read_bytes()
    check_refused(file, whole[64:128] + whole[:64] + whole[128:])


def test_another_dataset_s_file_is_found_though_it_has_the_same_shape(file, tmp_path):
    check_refused(file, kept(tmp_path, "dataset_two", TEXT.replace("7.5", "8.5")).read_bytes())


def test_a_file_cut_during_its_use_is_an_error_and_spares_what_was_read(file):
    table, wanted = StoredTable(file), [ColumnSpec("n", "number")]
    numbers = table.read(0, wanted).numbers("n")
    os.truncate(file, 0)
    assert numbers[0] == 2
    with pytest.raises(DamagedFileError, match="cut short") as refusal:
        table.read(0, wanted)
    assert pickle.loads(pickle.dumps(refusal.value)).detail == refusal.value.detail


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "dataset_one").mkdir()
    with pytest.raises(ThetaError, match="dataset_one cannot be read: Is a directory"):
        StoredTable(tmp_path / "dataset_one").verify()


def test_version_1_is_told_from_another_table_by_its_rows_and_columns(file):
    StoredTable(VERSION_1, 60).verify()
    check_refused(file, VERSION_1.read_bytes(), rows=3)
    with pytest.raises(DamagedFileError, match="no column 'n'"):
        StoredTable(file).read(0, [ColumnSpec("n", "number")])


def test_no_damage_to_version_1_gives_an_error_of_another_kind(file):
    whole, draw, found = VERSION_1.read_bytes(), random.Random(0), 0
    for _ in range(1500):
        damaged = bytearray(whole)
        damaged[draw.randrange(len(whole))] ^= 1 << draw.randrange(8)
        overwrite(file, damaged)
        try:
            table = StoredTable(file, 60)
            table.verify()
            words = table.read(0, [ColumnSpec("town", "category")]).words("town")
            assert len([words.values[code] for code in words.codes]) == 60
        except DamagedFileError:
            found += 1
    assert found > 300
