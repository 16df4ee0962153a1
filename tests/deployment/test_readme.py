import json
import re
import subprocess
from pathlib import Path

import psutil

from tests.running import clean_environment, free_port, kill, until


def test_the_commands_work_as_written(checkout, uv):
    blocks = re.findall(r"```sh\n(.*?)```", (checkout / "README.md").read_text(), re.DOTALL)
    serve, *calls = [block.strip() for block in blocks if "pytest" not in block]
    # Only the port differs, since 8000 may be in use on the machine that runs this.
    port, log = free_port(), checkout / "log"
    environment = clean_environment() | {"UV_NO_SYNC": "0", "UV_NO_DEV": "1"}
    environment["PATH"] = f"{Path(uv).parent}:{environment['PATH']}"
    where = {"cwd": checkout, "env": environment}
    with log.open("w") as output:
        command = [*serve.split(), "--port", str(port)]
        server = psutil.Popen(command, stdout=output, stderr=output, **where)
    try:
        until(lambda: "curl" in log.read_text() or server.poll() is not None, 300)
        [greeting] = [line for line in log.read_text().splitlines() if "curl" in line]
        script = "\n".join([greeting, *calls]).replace(":8000", f":{port}")
        printed = subprocess.check_output(["bash", "-ec", script], text=True, **where)
    finally:
        kill(server)
    empty, job, answer, summary = printed.split("\n", 3)
    assert json.loads(empty)["items"] == []
    assert json.loads(job)["state"] == "succeeded"
    assert json.loads(answer)["predictions"] == ["yes"]
    assert "plan=pro" in summary
    assert len((checkout / "scored.csv").read_text().splitlines()) == 401
