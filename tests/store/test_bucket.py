"""Dataset files in a real S3-compatible server."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from service.errors import ThetaError, UnavailableError
from service.store import bucket
from service.store.bucket_errors import StorageRefusedError
from service.store.files import DatasetFiles
from service.table import ColumnSpec
from service.table.stored.checked import DamagedFileError
from tests.elsewhere import S3
from tests.fitting import stored, synthetic
from tests.running import free_port


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with S3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(autouse=True)
def variables(s3, monkeypatch):
    for name, value in s3.variables.items():
        monkeypatch.setenv(name, value)
    bucket.Client.clear_instance_cache()


@pytest.fixture(scope="module")
def local():
    return stored(synthetic(70_000, 9).assign(word=np.resize(["a", "bé", "c"], 70_000))).table


def keep(files, local):
    with files.scratch() as directory:
        (directory / "table").write_bytes(local.path.read_bytes())
        files.keep("one", directory / "table")
    return files.open("one")


@pytest.mark.parametrize("url", [None, "s3://tables", "s3://tables/deep/prefix/"])
def test_a_file_is_kept_read_copied_and_removed(url, local, tmp_path):
    files = DatasetFiles(tmp_path, url)
    table = pickle.loads(pickle.dumps(keep(files, local)))
    wanted = [
        ColumnSpec("word", "category"),
        ColumnSpec("x8", "number"),
        ColumnSpec("x0", "number"),
    ]
    assert table.chunk_rows == local.chunk_rows
    for index in range(len(local.chunk_rows)):
        found, expected = table.read(index, wanted), local.read(index, wanted)
        assert found.words("word").values == expected.words("word").values
        assert np.array_equal(found.words("word").codes, expected.words("word").codes)
        assert all(np.array_equal(found.numbers(x), expected.numbers(x)) for x in ("x0", "x8"))

    files.copy("one", tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes().replace(b"one\0", bytes(4)) == local.path.read_bytes()
    files.remove("one")
    files.remove("one")
    with pytest.raises(ThetaError, match="The file of one cannot be found"):
        files.open("one").read(0, wanted)
    with pytest.raises(FileNotFoundError):
        files.copy("one", tmp_path / "copy")


def test_a_chunk_takes_one_request_unless_its_columns_lie_far_apart(s3, local, tmp_path):
    table = keep(DatasetFiles(tmp_path, "s3://tables"), local)

    def requests_for(*numbers):
        before = s3.requests()
        table.read(0, [ColumnSpec(f"x{number}", "number") for number in numbers])
        return s3.requests() - before

    assert requests_for(*range(9)) == 2, "the footer, and the chunk"
    assert requests_for(0, 2, 4, 6, 8) == 1
    assert requests_for(0, 8) == 2


def test_a_file_of_several_parts_with_a_long_footer_arrives_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(bucket, "PART_BYTES", 5 * 2**20)
    local = stored(synthetic(900, 1600)).table
    assert local.path.stat().st_size > 2 * bucket.PART_BYTES
    table, wanted = keep(DatasetFiles(tmp_path, "s3://tables"), local), [ColumnSpec("y", "number")]
    assert np.array_equal(table.read(0, wanted).numbers("y"), local.read(0, wanted).numbers("y"))


def test_a_bucket_that_does_not_exist_is_named_as_the_cause(local, tmp_path):
    files = DatasetFiles(tmp_path, "s3://absent/theta")
    for use in (lambda: keep(files, local), lambda: files.open("one").chunk_rows):
        with pytest.raises(StorageRefusedError, match="does not exist"):
            use()


def test_a_store_that_denies_access_is_named_as_the_cause(local, tmp_path, monkeypatch):
    # moto checks credentials after its first request, which makes the bucket.
    with S3(tmp_path / "strict", {"INITIAL_NO_AUTH_ACTION_COUNT": "1"}) as strict:
        monkeypatch.setenv("AWS_ENDPOINT_URL", strict.variables["AWS_ENDPOINT_URL"])
        files = DatasetFiles(tmp_path, "s3://tables")
        for use in (lambda: keep(files, local), lambda: files.open("one").chunk_rows):
            with pytest.raises(StorageRefusedError, match="is denied"):
                use()


def test_a_store_that_is_down_is_unavailable(local, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    files = DatasetFiles(tmp_path, "s3://tables")
    for use in (lambda: keep(files, local), lambda: files.open("one").chunk_rows):
        with pytest.raises(UnavailableError, match="does not answer"):
            use()


def test_a_damaged_object_is_named(s3, local, tmp_path):
    files = DatasetFiles(tmp_path, "s3://tables")
    opened, where = keep(files, local), {"Bucket": "tables", "Key": "datasets/one"}
    opened.verify()
    whole = s3.client.get_object(**where)["Body"].read()
    for content in (whole[:4096] + bytes(4096) + whole[8192:], whole[: len(whole) // 2], b""):
        s3.client.put_object(**where, Body=content)
        for table in (opened, files.open("one")):
            with pytest.raises(DamagedFileError, match="The file of one is damaged"):
                table.verify()
    s3.client.put_object(Bucket="tables", Key="datasets/two", Body=whole)
    with pytest.raises(DamagedFileError, match="two is damaged: it is marked as another"):
        files.open("two").verify()


def test_an_object_of_version_1_opens(s3, tmp_path):
    [file] = (Path(__file__).parents[1] / "releases/0.1.0/datasets").iterdir()
    s3.client.put_object(Bucket="tables", Key="datasets/old", Body=file.read_bytes())
    table = DatasetFiles(tmp_path, "s3://tables").open("old", 60)
    assert table.read(0, [ColumnSpec("age", "number")]).numbers("age").shape == (60,)
