"""Nobody needs a compiler, and everybody gets the versions that were tested."""

import os
import subprocess
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PYTHON = (ROOT / ".python-version").read_text().strip()
PLATFORMS = ["x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "aarch64-apple-darwin"]


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("pins", ["constraints.txt", "tests/interop/kserve-requirements.txt"])
def test_every_pinned_library_has_a_wheel(uv, pins, platform, tmp_path):
    command = [uv, "pip", "install", "--dry-run", "--no-deps", "--only-binary", ":all:"]
    command += ["--python-platform", platform, "--python-version", PYTHON, "--target", tmp_path]
    where = {"cwd": tmp_path, "env": os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}}
    ended = subprocess.run([*command, "-r", ROOT / pins], capture_output=True, text=True, **where)
    assert ended.returncode == 0, ended.stderr


def test_every_library_is_pinned_alike_for_uv_and_for_pip(uv):
    def pins(lines):
        return [line.split()[0] for line in lines.splitlines() if not line.startswith("#")]

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    command = [uv, "pip", "compile", "pyproject.toml", "--all-extras", "--group", "dev"]
    command += ["--quiet", "--universal", "--no-annotate"]
    needed = subprocess.check_output(command, cwd=ROOT, text=True)
    assert pins(needed) == project["tool"]["uv"]["constraint-dependencies"], "run .ci/pin"
    assert pins(needed) == pins((ROOT / "constraints.txt").read_text()), "run .ci/pin"
