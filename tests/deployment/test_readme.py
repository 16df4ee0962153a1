import json
import re
import subprocess

import psutil

from tests.running import free_port, kill, until


def test_the_commands_work_as_written(checkout, uv, no_compiler):
    blocks = re.findall(r"```sh\n(.*?)```", (checkout / "README.md").read_text(), re.DOTALL)
    serve, *calls = [block.strip() for block in blocks if "pytest" not in block]
    # Only the port differs, since 8000 may be in use on the machine that runs this.
    port, log = free_port(), checkout / "log"
    where = {"cwd": checkout, "env": no_compiler}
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

    installed = subprocess.check_output(
        [uv, "pip", "freeze", "--exclude-editable"], **where
    ).split()
    assert set(installed) <= set((checkout / "constraints.txt").read_bytes().split())
    assert not any(pin.startswith((b"pytest", b"distributed")) for pin in installed)
