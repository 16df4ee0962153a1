import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.running import clean_environment

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def uv(require):
    return require(shutil.which("uv") or os.environ.get("UV"), "uv")


@pytest.fixture
def checkout(tmp_path):
    """A copy of what someone who clones the project needs to run it."""
    copy = tmp_path / "checkout"
    for name in ("service", "theta", "migrations", "examples"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "constraints.txt", "README.md", ".python-version"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture
def no_compiler(uv, tmp_path):
    """An environment whose PATH has what a newcomer needs, and no compiler."""
    programs = tmp_path / "programs"
    programs.mkdir()
    for program in (uv, "bash", "cat", "curl", "git", "basename", "sed", "uname"):
        (programs / Path(program).name).symlink_to(shutil.which(program))
    (programs / "python3").symlink_to(Path(sys.executable).resolve())
    own = ("CC", "CXX", "VIRTUAL_ENV", "UV_NO_SYNC", "UV_PROJECT_ENVIRONMENT")
    return {n: v for n, v in clean_environment().items() if n not in own} | {"PATH": str(programs)}


@pytest.fixture
def install(uv, no_compiler, tmp_path):
    """Installs into a new environment, and gives its `theta` command."""

    def run(*requirement, cwd=ROOT):
        home = tmp_path / "environment"
        subprocess.run([uv, "venv", "-q", "--python", sys.executable, home], check=True)
        command = [uv, "pip", "install", "-q", "-p", home, *requirement]
        subprocess.run(command, cwd=cwd, env=no_compiler, check=True)
        return home / "bin/theta"

    return run
