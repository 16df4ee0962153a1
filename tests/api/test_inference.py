import io

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.fitting import synthetic
from tests.running import ok, refusal


def test_a_level_holds_on_every_page_and_in_the_table(api):
    path = f"/v1/models/{api.fit(synthetic(50, 2).to_csv(index=False))['id']}/summary"
    first = ok(api.get(f"{path}?level=0.5&limit=1"))
    assert first["confidence"] == 0.5
    assert "level=0.5" in first["next"]
    assert "50% low" in api.get(f"{path}?level=0.5", headers={"Accept": "text/plain"}).text
    assert "level" in refusal(api.get(f"{path}?level=95"), 422)


@pytest.mark.parametrize("classes", [2, 3])
def test_intervals_on_probabilities_are_the_same_in_every_format(api, classes):
    table = synthetic(200, 2, classes).to_csv(index=False)
    model = api.fit(table)["id"]

    def reply(kind):
        headers = {"Accept": kind, "Content-Type": "text/csv"}
        return api.post(f"/v1/models/{model}/predict?interval=0.9", data=table, headers=headers)

    answer = ok(reply("application/json"))
    ends = np.reshape(answer["intervals"], (200, -1, 2))
    chances = np.array(answer["probabilities"])[:, -ends.shape[1] :]
    assert ((ends[..., 0] < chances) & (chances < ends[..., 1])).all()
    files = {"text/csv": pd.read_csv, "application/vnd.apache.parquet": pd.read_parquet}
    for kind, read in files.items():
        frame = read(io.BytesIO(reply(kind).content))
        assert frame.filter(like="interval_low").to_numpy() == approx(ends[..., 0])
        assert frame.filter(like="interval_high").to_numpy() == approx(ends[..., 1])

    cells = pd.read_csv(io.StringIO(table)).drop(columns="y").items()
    inputs = [{"name": n, "datatype": "FP64", "shape": [200], "data": [*x]} for n, x in cells]
    body = {"inputs": inputs, "parameters": {"interval": 0.9}}
    tensor = ok(api.post(f"/v2/models/{model}/infer", json=body))["outputs"][-1]
    assert np.reshape(tensor["data"], tensor["shape"]) == approx(np.array(answer["intervals"]))
