import json
import os
import pty
import select
import signal
import subprocess
import termios
from dataclasses import fields
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from pytest import approx

from service.table import ReadOptions
from service.training.options import Options
from tests.running import ENDLESS, KEY, LINE, THETA, clean_environment, ok, until
from theta import Client, ThetaError, ThetaWarning, datasets
from theta.shell import options

CHURN = str(Path(__file__).parents[2] / "examples/churn.csv")
pytestmark = pytest.mark.filterwarnings("ignore::theta.ThetaWarning")


@pytest.fixture
def client(api):
    with Client(api.url, KEY) as client:
        yield client


@pytest.fixture
def settings(api):
    return clean_environment() | {"THETA_URL": api.url, "THETA_API_KEY": KEY}


def test_frames_keep_their_kind_order_index_and_types(client):
    model = client.train(pl.DataFrame({"x": [1, 2, 3], "y": [3, 5, 7]}), target="y")
    frame = pd.DataFrame({"x": [3, None, 1], "id": [7, 8, 9], 0: [1, "a", 2]}, index=[5, 5, 2])
    with pytest.warns(ThetaWarning, match="missing_value"):
        answers = model.predict(frame, keep="id")
    pd.testing.assert_series_equal(answers["id"], frame["id"])
    assert answers["prediction"].tolist() == approx([7, 5, 3])
    assert model.predict(pl.LazyFrame({"x": [2]})).collect()["prediction"][0] == approx(5)


def test_a_refused_job_has_the_services_code_and_leaves_no_dataset(client):
    before = len(client.datasets())
    with pytest.raises(ThetaError, match="learning_rate") as caught:
        client.train(CHURN, target="churned", learning_rat=1)
    assert (caught.value.code, len(client.datasets())) == ("invalid_option", before)


def test_datasets_exports_and_the_notebook(client, tmp_path):
    frame = pl.DataFrame({"<b>": [1.0, 2, 3, 4], "y": [3.0, 5, 7, 10]})
    assert client.upload(frame, name="marked-up").frame().equals(frame)
    model = client.train("marked-up", target="y")
    html = model._repr_html_()
    assert ("<b>" in html, "&lt;b&gt;" in html, "<img" in html) == (False, True, True)
    model.export(tmp_path / "model.json")
    assert client.import_model(tmp_path / "model.json")["theta"] == model["theta"]


def test_the_key_on_disk_is_only_for_this_machine(api, tmp_path, monkeypatch):
    (tmp_path / "admin.key").write_text(f"{KEY}\n")
    monkeypatch.delenv("THETA_API_KEY", raising=False)
    monkeypatch.setenv("THETA_DATA_DIR", str(tmp_path))
    assert Client(api.url).models("absent") == []
    with pytest.raises(ThetaError, match="no_key"):
        Client("https://theta.invalid")  # Making a client sends nothing.


def test_every_option_has_a_flag():
    assert {field.name for field in fields(Options)} <= {*options.JOB, *options.READING}
    assert (
        {field.name for field in fields(ReadOptions)} == {*options.READING} == {*datasets.READING}
    )


def test_the_commands_retrain_compare_promote_and_roll_back(settings):
    def theta(line):
        words = [CHURN if word == "FILE" else word for word in line.split()]
        return subprocess.check_output([THETA, *words], env=settings, text=True)

    assert "shell@1" in theta("train FILE --target churned --name shell --exclude plan")
    theta("promote shell")
    again = json.loads(theta("train FILE --like shell@live --name shell --add --json"))
    assert (again["rows"], again["options"]["exclude"]) == (800, ["plan"])
    assert "400 rows" in theta("compare shell@2 shell@live FILE")
    assert "basic" in theta("score shell FILE --by plan")
    assert "tenure" in theta("summary shell")
    assert "version 2, with threshold 0.3" in theta("promote shell --threshold 0.3")
    assert theta("promote shell --undo") == "shell@live is version 1.\n"
    assert "live" in theta("models shell")
    assert len(theta("predict shell FILE --keep plan").splitlines()) == 401
    failed = subprocess.run([THETA, "summary", "absent"], env=settings, capture_output=True)
    assert (failed.returncode, failed.stdout, failed.stderr[:6]) == (1, b"", b"Error:")


def test_a_terminal_shows_the_cost_and_ctrl_c_cancels(api, settings, tmp_path):
    (tmp_path / "line.csv").write_text(LINE)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in ENDLESS.items()]
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    command = [THETA, "train", tmp_path / "line.csv", "--target=y", *flags]
    process, shown = subprocess.Popen(command, env=settings, stderr=terminal), bytearray()

    def shows_cost():
        if select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return b"cost " in shown

    try:
        until(shows_cost)
        process.send_signal(signal.SIGINT)
        assert process.wait(90) == 130
    finally:
        process.kill()
        os.close(screen)
        os.close(terminal)
    assert ok(api.get("/v1/jobs"))["items"][0]["state"] == "cancelled"
