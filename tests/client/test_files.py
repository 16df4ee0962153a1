"""Tables in and out of the client and the commands, by every way but a frame."""

import json
import subprocess
from pathlib import Path

import polars as pl
import pytest

from tests.running import KEY, THETA, clean_environment
from theta import Client

CHURN = Path(__file__).parents[2] / "examples/churn.csv"
pytestmark = pytest.mark.filterwarnings("ignore::theta.ThetaWarning")


@pytest.fixture
def theta(api):
    def run(*words, stdin=None):
        settings = clean_environment() | {"THETA_URL": api.url, "THETA_API_KEY": KEY}
        return subprocess.check_output([THETA, *words], env=settings, input=stdin, text=True)

    return run


def test_a_stored_dataset_is_predicted_and_downloaded(api, tmp_path):
    with Client(api.url, KEY) as client:
        dataset = client.upload(CHURN)
        model = client.train(dataset, target="churned")
        assert model.predict(dataset, keep="plan").equals(model.predict(CHURN, keep="plan"))
        assert {item["name"] for item in model.effects()} == set(model["features"])
        dataset.download(tmp_path / "rows.parquet")
    assert pl.read_parquet(tmp_path / "rows.parquet").shape == pl.read_csv(CHURN).shape


def test_standard_input_an_output_file_and_options_with_parts(theta, tmp_path):
    options = ["--pairs=tenure:plan", "--types=tickets:category", "--name=piped", "--json"]
    model = json.loads(theta("train", "-", "--target=churned", *options, stdin=CHURN.read_text()))
    assert model["options"]["pairs"] == [["tenure", "plan"]]
    assert model["options"]["types"] == {"tickets": "category"}
    again = json.loads(theta("train", CHURN, "--like=piped", "--unset=pairs", "--json"))
    assert "pairs" not in again["options"]

    assert theta("predict", "piped", "-", "-o", tmp_path / "a.csv", stdin=CHURN.read_text()) == ""
    assert (tmp_path / "a.csv").read_text() == theta("predict", "piped", CHURN)


def test_a_column_name_cannot_steer_the_terminal(theta):
    table = "a\x1b[2Jb,y\n1,3\n2,5\n3,8\n4,9\n"
    theta("train", "-", "--target=y", "--name=escaped", "--encoding=utf-8", stdin=table)
    summary = theta("summary", "escaped")
    assert "2Jb" in summary
    assert "\x1b" not in summary


def test_the_help_lists_the_clients_commands_and_the_servers(theta):
    listed = theta("--help").partition("Commands:")[2].split()
    assert {"train", "predict", "promote", "serve", "backup", "keys"} <= set(listed)
