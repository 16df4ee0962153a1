"""What counting for drift costs the one-row rate: a model against its copy without a profile.

uv run --group benchmarks python -m benchmarks.drift_cost [--rounds 50]     (needs wrk)
"""

import argparse
import os
import subprocess
from pathlib import Path

import numpy as np
import orjson

from benchmarks.harness import print_table, service, synthetic
from benchmarks.serving import COLUMNS, CONNECTIONS, SCRIPT, route
from tests.running import KEY, ok

# A machine's speed wanders by more than the cost, so the two take short turns.
TURN_SECONDS = 0.25


def rate(url, home):
    """wrk takes only whole seconds, but reports when it is interrupted."""
    command = ["timeout", "--preserve-status", "-sINT", str(TURN_SECONDS), "wrk", "-t1"]
    command += [f"-c{CONNECTIONS}", "-s", "post.lua", url]
    printed = subprocess.check_output(command, cwd=home, env=os.environ | {"KEY": KEY})
    per_second, _, errors = map(float, printed.splitlines()[-1].split())
    assert not errors, printed.decode()
    return per_second


def main(rounds):
    table, rates = synthetic(20_000, COLUMNS, "classification"), {"counted": [], "uncounted": []}
    with service(THETA_WEB_PROCESSES=2) as theta:
        row = table.drop("y").head(1).to_dicts()
        Path(theta.home, "body.json").write_bytes(orjson.dumps({"rows": row}))
        Path(theta.home, "post.lua").write_text(SCRIPT)
        theta.fit(table.write_csv(), name="counted")
        document = ok(theta.get("/v1/models/counted/export")) | {"profile": None}
        ok(theta.post("/v1/models?name=uncounted", json=document))
        assert theta.get("/v1/models/uncounted/drift").json()["code"] == "no_profile"
        for turn in range(rounds + 1):
            for name in sorted(rates, reverse=turn % 2):
                rates[name].append(rate(route(theta, name), theta.home))
    counted, uncounted = np.array([*rates.values()])[:, 1:]  # The first round warms up.
    costs = 100 * (uncounted - counted) / uncounted.mean()
    print_table(
        ["Counted /s", "Uncounted /s", "Cost, %", "Its standard error"],
        [[counted.mean(), uncounted.mean(), costs.mean(), costs.std(ddof=1) / rounds**0.5]],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=50)
    main(parser.parse_args().rounds)
