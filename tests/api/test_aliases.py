"""Aliases' thresholds, and the history of their moves."""

import csv
import secrets
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise

import pytest

from tests.running import LINE, ok, refusal

TABLE = "x,y\n" + "".join(f"{x},{'yes' if x + x % 5 * 3 > 20 else 'no'}\n" for x in range(30))
ROWS = [{"x": x} for x in range(30)]


@pytest.fixture
def name(each_api):
    """Two versions, with thresholds of 0.5 and 0.6."""
    name = f"n{secrets.token_hex(4)}"
    for threshold in (0.5, 0.6):
        each_api.fit(TABLE, name=name, threshold=threshold)
    return name


def put(api, name, **body):
    return api.put(f"/v1/models/{name}/aliases/live", json=body)


def moves(api, name):
    items = ok(api.get(f"/v1/models/{name}/aliases/live/history"))["items"]
    fields = "previous_version", "previous_threshold", "version", "threshold"
    return [tuple(item[field] for field in fields) for item in reversed(items)]


def test_every_protocol_uses_the_threshold(each_api, name):
    api, live = each_api, f"/v1/models/{name}@live"
    own, wanted = (api.predict(f"{name}@1", ROWS, threshold=t)["predictions"] for t in (0.5, 0.1))
    assert own != wanted
    ok(put(api, name, version=1, threshold=0.1))
    for _ in range(4):  # All but the first may take the shortcut.
        assert api.predict(f"{name}@live", ROWS)["predictions"] == wanted
        assert api.predict(f"{name}@1", ROWS)["predictions"] == own
        assert api.predict(f"{name}@live", ROWS, threshold=0.5)["predictions"] == own
    scored = api.post(f"{live}/predict", data=TABLE, headers={"Accept": "text/csv"}).text
    assert [row["prediction"] for row in csv.DictReader(scored.splitlines())] == wanted
    assert ok(api.post(f"{live}/invocations", json={"instances": ROWS}))["predictions"] == wanted
    tensor = {"name": "x", "datatype": "FP64", "shape": [30, 1], "data": list(range(30))}
    inferred = ok(api.post(f"/v2/models/{name}/versions/live/infer", json={"inputs": [tensor]}))
    assert inferred["outputs"][0]["data"] == wanted
    assert ok(api.post(f"{live}/score", json={"dataset": api.upload(TABLE)}))["threshold"] == 0.1
    shown = ok(api.get(live))
    assert (shown["threshold"], shown["warnings"][-1]["code"]) == (0.1, "alias_threshold")
    imported = ok(api.post("/v1/models", data=api.get(f"{live}/export").content))
    assert api.predict(imported["id"], ROWS)["predictions"] == wanted
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t (x REAL)")
        database.executemany("INSERT INTO t VALUES (:x)", ROWS)
        query = api.get(f"{live}/export?format=sql&table=t").text
        assert [
            row[0]
            for row in database.execute(f"SELECT prediction FROM ({query.strip().rstrip(';')}\n)")
        ] == wanted


def test_a_new_threshold_holds_at_once_in_every_process(each_api, name):
    for threshold in (0.2, 0, 1, 0.5, 0.7):
        ok(put(each_api, name, version=1, threshold=threshold))
        for _ in range(4):
            path, anew = f"/v1/models/{name}@live/predict", {"Connection": "close"}
            assert ok(each_api.post(path, json=ROWS[:1], headers=anew))["threshold"] == threshold


def test_a_move_resets_nothing_silently(each_api, name):
    def codes(**body):
        return [warning["code"] for warning in ok(put(each_api, name, **body)).get("warnings", ())]

    assert codes(version=1) == []
    assert codes(version=2) == ["threshold_changed"]
    assert codes(threshold=0.3) == []
    assert codes(version=1) == ["threshold_kept"]
    assert each_api.predict(f"{name}@live", ROWS)["threshold"] == 0.3
    each_api.fit(TABLE.replace("yes", "gone"), name=name)
    each_api.fit(LINE, name=name)
    for version in (3, 4):
        assert "null to drop" in refusal(put(each_api, name, version=version), 409)
    assert "no threshold" in refusal(put(each_api, name, version=4, threshold=0.3), 422)
    assert ok(put(each_api, name, version=4, threshold=None))["threshold"] is None


def test_bad_requests_move_nothing(each_api, name):
    refusal(put(each_api, name, threshold=0.3), 404)
    for body in ({}, {"version": 1, "threshold": 1.5}, {"version": 1, "threshold": "0.3"}):
        refusal(put(each_api, name, **body), 422)
    refusal(each_api.get(f"/v1/models/{name}/aliases/live/history"), 404)


def test_the_history_has_every_move_until_the_name_is_gone(each_api, name):
    api, alias = each_api, f"/v1/models/{name}/aliases/live"
    for body in ({"version": 1}, {"version": 1}, {"threshold": 0.3}, {"version": 2}):
        ok(put(api, name, **body))
    key = ok(api.post("/v1/keys", json={"scope": "write"}))
    assert api.delete(alias, headers={"Authorization": f"Bearer {key['key']}"}).ok
    assert api.delete(f"/v1/models/{name}@1").ok
    made = [(None, None, 1, None), (1, None, 1, 0.3), (1, 0.3, 2, 0.3), (2, 0.3, None, None)]
    assert moves(api, name) == made
    page = ok(api.get(f"{alias}/history?limit=2"))
    assert [item["key"] for item in page["items"]] == [key["id"], "environment"]
    assert page["next"]
    assert api.delete(f"/v1/models/{name}@2").ok
    api.fit(TABLE, name=name)
    refusal(api.get(f"{alias}/history"), 404)


def test_moves_made_together_form_one_chain(each_api, name):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: ok(put(each_api, name, version=1, threshold=n / 20)), range(12)))
    chain = moves(each_api, name)
    assert len(chain) == 12
    assert all(earlier[2:] == later[:2] for earlier, later in pairwise(chain))
