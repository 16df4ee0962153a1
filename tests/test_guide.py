import json
import math
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

from tests.running import Service, clean_environment, ok

ROOT = Path(__file__).parents[1]
GUIDE = (ROOT / "docs" / "guide.md").read_text()
STEPS = re.findall(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", GUIDE, re.DOTALL)


@pytest.fixture(scope="module")
def followed(tmp_path_factory, require):
    """A service on which the guide's commands have run, and what each block printed."""
    require(shutil.which("jq"), "jq")
    home = tmp_path_factory.mktemp("guide")
    shutil.copytree(ROOT / "examples", home / "examples")
    (home / "docs" / "images").mkdir(parents=True)
    path = f"{Path(sys.executable).parent}:{clean_environment()['PATH']}"
    environment = clean_environment() | {"PATH": path, "TMPDIR": str(home)}
    with Service(home, THETA_API_KEY=None, THETA_WEB_PROCESSES=1) as service:
        # Only the port differs, since 8000 may be in use on the machine that runs this.
        script = "printf '\\0'\n".join(commands for commands, _ in STEPS)
        command = ["bash", "-eo", "pipefail", "-c", script.replace(":8000", f":{service.port}")]
        printed = subprocess.check_output(command, cwd=home, env=environment, text=True)
        key = (home / "theta-data" / "admin.key").read_text().strip()
        service.http.headers["Authorization"] = f"Bearer {key}"
        yield service, printed.split("\0")


@pytest.fixture
def model(followed):
    return lambda ref: ok(followed[0].get(f"/v1/models/{ref}"))


def costs(followed, model):
    return ok(followed[0].get(f"/v1/jobs/{model['job']}/history"))["cost"]


def test_the_commands_print_what_the_guide_shows(followed):
    assert followed[1] == [shown for _, shown in STEPS]


def test_the_commands_draw_every_picture(followed):
    shown = set(re.findall(r"images/([\w.-]+\.png)", GUIDE))
    for folder in (followed[0].home, ROOT):
        assert all((folder / "docs/images" / name).read_bytes()[1:4] == b"PNG" for name in shown)
    assert {file.name for file in (followed[0].home / "docs/images").iterdir()} == shown


def test_the_small_rate_is_still_falling_and_the_right_one_has_levelled_off(followed, model):
    slow, right = (costs(followed, model(name)) for name in ("rate-0.01", "rate-0.3"))
    assert slow == sorted(slow, reverse=True)
    assert slow[-1] < 0.99 * slow[-2]
    assert "not_converged" in [warning["code"] for warning in model("rate-0.01")["warnings"]]
    assert right[20] == approx(right[-1], rel=1e-3)


def test_the_far_student_moves_the_line_and_not_the_curve(model):
    intercept, slope = model("regression@1")["theta"]
    assert intercept + 40 * slope > 4
    assert model("regression@2")["theta"][1] < slope / 2
    assert model("classification@2")["theta"] == approx(model("classification@1")["theta"])


def test_the_table_of_losses_is_right():
    rows = re.findall(r"^\| ([\d.]+(?: \| [−\d.]+){4}) \|$", GUIDE, re.MULTILINE)
    assert len(rows) == 3
    for h, *cells in (map(float, row.replace("−", "-").split(" | ")) for row in rows):
        exact = [-math.log(h), h - 1, (h - 1) ** 2 / 2, (h - 1) * h * (1 - h)]
        assert cells == approx(exact, rel=0.05)


def test_only_the_logistic_loss_recovers_from_a_wrong_start(followed, model):
    [(logistic, squared, own)] = [out.splitlines() for out in followed[1] if "squared" in out]
    assert "θ = ({:.2f}, {:.2f})".format(*json.loads(own)) in logistic
    assert int(squared.split()[2]) <= 5 < 15 <= int(logistic.split()[2])
    falling = costs(followed, model("wrong-start"))
    assert falling == sorted(falling, reverse=True)


def test_the_overfit_model_is_best_in_training_and_worst_after_until_it_is_tamed(model):
    line, arch, wild, tamed = (model(f"crop-{name}") for name in (1, 2, 15, "tamed"))

    def errors(part, *models):
        return [each["metrics"][part]["rmse"] for each in models]

    for part, order in (("train", (wild, arch, line)), ("validation", (arch, line, wild))):
        assert errors(part, *order) == sorted(errors(part, *order))
    assert tamed["l2"] > 0
    assert errors("validation", tamed) < errors("validation", line)
