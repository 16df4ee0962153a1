"""Runs what the containers would, with no container engine."""

import re
import shlex
import shutil
import subprocess
from dataclasses import fields
from pathlib import Path

import pytest
import yaml
from pytest import approx

from service.settings import Settings
from tests.running import Service

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_compose_accepts_the_file():
    if not (compose := shutil.which("docker-compose")):
        pytest.skip("docker-compose is not installed")
    assert subprocess.run([compose, "config", "--quiet"], cwd=ROOT).returncode == 0


def test_only_the_api_is_published_and_only_on_loopback():
    ports = {name: service["ports"] for name, service in SERVICES.items() if "ports" in service}
    assert ports == {"api": ["127.0.0.1:${THETA_PORT:-8000}:8000"]}
    assert SERVICES["database"]["network_mode"] == "none"


def test_every_setting_is_documented_and_passed_on():
    settings = {f"THETA_{setting.name.upper()}" for setting in fields(Settings)}
    manual = (ROOT / "docs/configuration.md").read_text()
    assert set(re.findall(r"^\| `(THETA_\w+)`", manual, re.MULTILINE)) == settings
    storage = {"AWS_SESSION_TOKEN", "AWS_CA_BUNDLE"}
    for service in ("api", "worker"):
        assert SERVICES[service]["environment"].keys() >= settings | storage
    assert SERVICES["dask-worker"]["environment"].keys() >= storage


def build_context(directory):
    """The build stage's working directory, after its COPY lines."""
    allowed = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    directory.mkdir()
    for *sources, target in map(str.split, re.findall(r"^COPY (\w.*)", DOCKERFILE, re.MULTILINE)):
        for source in sources:
            assert source in allowed
            copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
            copy(ROOT / source, directory / target)
    return directory


def test_the_images_install_and_the_services_commands_run_the_main_job(tmp_path, install, postgres):
    requirement = shlex.split(re.search(r"pip install --no-cache-dir (.*)", DOCKERFILE)[1])
    program = install(*requirement, cwd=build_context(tmp_path / "source"))
    name = postgres.new_database().rpartition("/")[2]
    url = SERVICES["api"]["environment"]["THETA_DATABASE_URL"]
    url = url.partition(":-")[2].removesuffix("}").replace("/theta?", f"/{name}?")
    url = url.replace("/var/run/postgresql", f"{postgres.home}&port={postgres.port}")
    _, _, *serve = [word.replace("0.0.0.0", "127.0.0.1") for word in SERVICES["api"]["command"]]
    with Service(tmp_path / "data", *serve, program=program, THETA_DATABASE_URL=url) as service:
        service.spawn(*SERVICES["worker"]["command"][1:])
        assert service.fit()["theta"] == approx([1, 2])
        for part in ("api", "worker"):
            _, command, *arguments = SERVICES[part]["healthcheck"]["test"]
            arguments = [word.replace(":8000", f":{service.port}") for word in arguments]
            where = {"cwd": service.home, "env": service.environment}
            assert subprocess.run([program.with_name(command), *arguments], **where).returncode == 0
