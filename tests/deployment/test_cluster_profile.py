"""The Compose file's Dask services, with no container engine."""

from pathlib import Path

import yaml
from pytest import approx

from tests.elsewhere import Processes

SERVICES = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())[
    "services"
]
DASK = ["dask-scheduler", "dask-worker"]


def test_dask_starts_only_when_asked_and_only_workers_can_reach_it():
    members = [name for name, each in SERVICES.items() if "cluster" in each.get("networks", ())]
    assert members == ["worker", *DASK]
    for service in map(SERVICES.get, DASK):
        assert service["profiles"] == service["networks"] == ["cluster"]
        assert not any(name.startswith("THETA_") for name in service.get("environment", ()))
    assert all(volume.endswith(":ro") for volume in SERVICES["dask-worker"]["volumes"])


def test_the_profiles_commands_make_a_cluster_that_fits(start, tmp_path):
    with Processes(tmp_path / "dask") as dask:
        for name in DASK:
            words = " ".join(SERVICES[name]["command"]).replace("8786", str(dask.port))
            dask.spawn(*words.replace("dask-scheduler", "127.0.0.1").split(), "--host", "127.0.0.1")
        dask.wait_for_port()
        assert start(THETA_DASK_ADDRESS=f"tcp://127.0.0.1:{dask.port}").fit()["theta"] == approx(
            [1, 2]
        )
