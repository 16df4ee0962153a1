"""The examples in docs/integrations.md run, and print what their comments say."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.running import KEY, ok

ROOT = Path(__file__).parents[2]


def test_every_example_runs(start, tmp_path, require):
    require(shutil.which("curl"), "curl")
    service = start(THETA_WEB_PROCESSES=1)
    service.fit(ROOT / "examples/churn.csv", "churned", name="churn")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "theta-data").mkdir()
    (tmp_path / "theta-data/admin.key").write_text(KEY)
    page = (ROOT / "docs/integrations.md").read_text()
    page = page.replace("localhost:8000", f"127.0.0.1:{service.port}")

    for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        script = f"auth='Authorization: Bearer {KEY}'\n" + code.replace("curl ", "curl -fsS ")
        command = ["sh", "-ec", script] if language == "sh" else [sys.executable, "-c", code]
        printed = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=60)
        assert all(comment in printed for comment in re.findall("^# (.*)", code, re.MULTILINE))
    assert '"predictions":["yes"]' in printed
    assert ok(service.get("/v1/models/churn-copy"))["version"] == 1
