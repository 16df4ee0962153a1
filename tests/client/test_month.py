import re
import shutil
import subprocess
from pathlib import Path

from tests.running import THETA, clean_environment

ROOT = Path(__file__).parents[2]
STEPS = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/month.md").read_text(), re.DOTALL)


def test_the_commands_do_what_the_page_says(start):
    service = start(THETA_API_KEY=None, THETA_WEB_PROCESSES=1)
    shutil.copytree(ROOT / "examples", service.home / "examples")
    environment = clean_environment() | {"THETA_URL": service.url}
    environment["PATH"] = f"{THETA.parent}:{environment['PATH']}"
    command = ["bash", "-eo", "pipefail", "-c", "printf '\\0'\n".join(STEPS)]
    printed = subprocess.check_output(command, cwd=service.home, env=environment, text=True)
    _, drift, score, retrained, promoted, undone = printed.split("\0")
    assert drift.startswith("No drift")
    assert drift.endswith("exit 3\n")
    assert re.findall(r"^(\w+) +yes ", drift, re.MULTILINE) == ["tenure"]
    assert "basic" in score
    assert "on 2,100 rows, threshold 0.4" in retrained
    assert "churn@2 is better" in retrained
    assert promoted.endswith("version 2, with threshold 0.3.\n")
    assert undone.startswith("churn@live is version 2.\nchurn@live is version 1.\n")
