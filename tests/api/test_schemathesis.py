"""Requests generated from our own OpenAPI document, sent to a service of the test's own."""

import os
import subprocess
import sys

from tests.running import KEY, ok

EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES", "5")
CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
)
TABLE = "x,c,y\n" + "".join(f"{x},{'pq'[x % 2]},{int(x % 5 < x / 8)}\n" for x in range(40))
# Most made-up ids would end at a 404, so real ones are mixed in.
CONFIG = """
[dictionaries.ids]
values = ["{job}", "{dataset}"]
[dictionaries.datasets]
values = ["{dataset}"]
[dictionaries.models]
values = ["fuzzed"]
[dictionaries.columns]
values = ["x", "c", "y"]

[parameters]
"path.id" = {{ dictionary = "ids", probability = 0.7 }}
"path.ref" = {{ dictionary = "models", probability = 0.9 }}
"path.name" = {{ dictionary = "models", probability = 0.9 }}
"body.dataset" = {{ dictionary = "datasets", probability = 0.9 }}
"body.target" = {{ dictionary = "columns", probability = 0.9 }}
"query.wait" = 0
"""


def test_no_generated_request_gets_a_5xx_or_a_reply_off_the_schema(start, database, tmp_path):
    service = start(THETA_MAX_JOB_SECONDS=20, **database)
    model = service.fit(TABLE, name="fuzzed", validation={"folds": 2})
    ok(service.put("/v1/models/fuzzed/aliases/live", json={"version": 1}))
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(**model))
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {KEY}", "--checks", ",".join(CHECKS)]
    command += ["--phases", "fuzzing", "--seed", "1", "--max-examples", EXAMPLES]
    command += ["--generation-database", "none", "--suppress-health-check", "all"]
    command += ["--request-timeout", "60", "--max-redirects", "0", "--no-shrink"]
    # Deleting comes last, so that the other operations have something to work on.
    for part in ("--exclude-method", "--include-method"):
        run = subprocess.run(
            [*command, part, "DELETE"], cwd=tmp_path, capture_output=True, text=True
        )
        assert run.returncode == 0, run.stdout + run.stderr
    assert "crashed" not in service.log()
