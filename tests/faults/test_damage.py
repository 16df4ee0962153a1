"""A running service whose dataset files, or whose data directory, come to harm."""

import shutil
import threading

import pytest
from pytest import approx

from service.errors import DataDirectoryError, UnavailableError
from service.store import probe
from service.store.files import DatasetFiles
from tests.pages.conftest import Visitor
from tests.running import KEY, LINE, ok, refusal, until

TABLE = "x,y\n" + "".join(f"{x},{2 * x + x % 3}\n" for x in range(2000))


@pytest.mark.parametrize("damage", ["zeroed", "cut", "emptied", "swapped"])
def test_every_use_of_a_damaged_file_names_its_dataset(api, damage):
    model, other = api.fit(TABLE), api.upload(TABLE.replace("7", "8"))
    dataset, path = model["dataset"], f"/v1/models/{model['id']}"
    whole = (file := api.home / "theta-data/datasets" / dataset).read_bytes()
    contents = {
        "zeroed": whole[:4096] + bytes(4096) + whole[8192:],
        "cut": whole[: len(whole) // 2],
        "emptied": b"",
        "swapped": file.with_name(other).read_bytes(),
    }
    file.write_bytes(contents[damage])
    for job in (api.job(dataset), api.job(other, validation={"dataset": dataset})):
        assert (job["error"]["code"], dataset in job["error"]["detail"]) == (
            "dataset_damaged",
            True,
        )
    assert dataset in refusal(api.post(f"{path}/score", json={"dataset": dataset}), 409)
    assert dataset in refusal(api.get(f"{path}/plots/residuals.svg"), 409)
    assert api.predict(model["id"], [{"x": 0}])["predictions"] == approx(model["theta"][:1])
    (visitor := Visitor(api)).post("/ui/sign-in", {"key": KEY})
    page = visitor.get(f"/ui/models/{model['id']}").text
    assert f"the file of {dataset} cannot be used" in page
    assert "plots/residuals" not in page

    file.write_bytes(whole)
    ok(api.post(f"{path}/score", json={"dataset": dataset}))


def test_directories_are_made_again_and_an_unusable_one_fails_the_probes(start):
    service = start()
    data = service.home / "theta-data"
    for name in ("scratch", "datasets", "signals"):
        shutil.rmtree(data / name)
    assert service.fit()["theta"] == approx([1, 2])

    for name in ("scratch", "datasets"):
        shutil.rmtree(data / name)
        (data / name).touch()
        assert "data directory" in refusal(service.get("/readyz"), 503)
        assert "data directory" in refusal(service.post("/v1/datasets", data=LINE), 503)
        assert service.get("/healthz").ok
        assert service.run("check").returncode == 1
        (data / name).unlink()
        until(lambda: service.get("/readyz").ok)
    assert service.run("check").returncode == 0

    shutil.rmtree(data)
    until(lambda: "SQLite file was removed" in refusal(service.get("/readyz"), 503))
    assert "data directory" in refusal(service.post("/v1/datasets", data=LINE), 503)


def test_only_a_data_directory_that_holds_nothing_lasting_is_made_again(tmp_path):
    (data := tmp_path / "data").mkdir()
    lasting, disposable = DatasetFiles(data), DatasetFiles(data, "s3://tables", disposable=True)
    shutil.rmtree(data)
    with pytest.raises(DataDirectoryError, match="No such file"):
        probe.DiskProbe(lasting.directories, None).check()
    with disposable.scratch() as directory:
        assert directory.is_dir()


def test_scratch_that_is_removed_during_its_use_asks_for_a_retry(tmp_path):
    def upload():
        with DatasetFiles(tmp_path).scratch() as directory:
            shutil.rmtree(tmp_path / "scratch")
            (directory / "upload").write_text(LINE)

    with pytest.raises(UnavailableError, match="Try again"):
        upload()


def test_a_disk_that_hangs_holds_one_thread_and_no_caller(tmp_path, monkeypatch):
    monkeypatch.setattr(probe, "TIMEOUT_SECONDS", 0.05)
    thawed, looks = threading.Event(), []
    disk = probe.DiskProbe(lambda: (looks.append(1), thawed.wait(30), [tmp_path])[-1], None)
    for _ in range(5):
        with pytest.raises(DataDirectoryError, match="no answer"):
            disk.check()
    assert until(lambda: looks) == [1]
    thawed.set()
    until(lambda: "probe" not in [thread.name for thread in threading.enumerate()])
    monkeypatch.undo()
    disk.check()
