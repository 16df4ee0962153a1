import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def uv(require):
    return require(shutil.which("uv") or os.environ.get("UV"), "uv")


@pytest.fixture
def checkout(tmp_path):
    """A copy of what someone who clones the project needs to run it."""
    copy = tmp_path / "checkout"
    for name in ("service", "migrations", "examples"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "constraints.txt", "README.md"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture
def install(uv, tmp_path):
    """Installs into a new environment, and gives its `theta` command."""

    def run(*requirement, cwd=ROOT):
        home = tmp_path / "environment"
        subprocess.run([uv, "venv", "-q", "--python", sys.executable, home], check=True)
        subprocess.run([uv, "pip", "install", "-q", "-p", home, *requirement], cwd=cwd, check=True)
        return home / "bin/theta"

    return run
