import asyncio
import json
from types import SimpleNamespace

import pytest

from service.actions import keys, predictions
from service.actions.backend import Backend
from service.server.exchange import Exchange
from service.server.shortcut import Shortcut
from service.settings import Settings
from tests.running import KEY

TABLE = "x,c,y\n1,a,no\n2,b,no\n3,a,yes\n4,b,no\n5,a,yes\n6,b,yes\n"
ROW = {"x": 2, "c": "a"}
ANSWERED = [
    [ROW],
    [{"X": "2", "C": "A", "more": 1}, {"x": None, "c": "new"}],
    {"columns": ["c", "x"], "rows": [["b", 900]]},
    {"rows": [ROW], "threshold": 0.1, "explain": True, "keep": ["c"]},
    {"rows": [ROW], "interval": 0.9},
    {"columns": ["more", "c", "x"], "rows": [[0, "b", 3], [1, None, 4.5]] * 1000},
    [ROW, {"x": None, "c": "new", "more": "a" * 400}] * 1000,
]
REFUSED = [
    [],
    [1],
    [{"x": 2}],
    [{"x": "two", "c": "a"}],
    {"rows": [ROW], "treshold": 0.1},
    {"rows": [ROW], "threshold": 2},
    {"rows": [ROW], "interval": 2},
    {"rows": [{"x": None, "c": "a"}], "strict": True},
    {"rows": None},
]
# Means the same as the default, but is not one of the shortcut's spellings.
THROUGH_FLASK = {"Accept": "application/json;q=0.9"}


@pytest.fixture(scope="module")
def model(api):
    return api.fit(TABLE)["id"]


@pytest.fixture(scope="module")
def backend(api, model):
    backend = Backend(Settings(data_dir=api.home / "theta-data", api_key=KEY))
    yield backend
    backend.database.close()


@pytest.fixture(autouse=True)
def patient_shortcut(monkeypatch):
    """Or it would decline whenever the machine is slow."""
    monkeypatch.setattr("service.server.shortcut.CHECK_SECONDS", 90)


def essence(reply):
    varying = ("date", "x-request-id")
    headers = {name: text for name, text in reply.headers.lower_items() if name not in varying}
    return reply.status_code, headers, reply.content


def shortcut_reply(backend, model, body, key=KEY, headers=()):
    """The body that the shortcut alone sends, or None if it declines."""
    keys.authorize(backend, KEY, "predict")
    predictions.serve(backend, model).warm_up()
    scope = {"method": "POST", "path": f"/v1/models/{model}/predict", "query_string": b""}
    scope["headers"] = [(b"authorization", f"Bearer {key}".encode()), *headers]
    sent = []

    async def send(message):
        sent.append(message)

    exchange = Exchange(scope, None, send, "id", stall_seconds=30)
    scope["connection"] = SimpleNamespace(is_lost=False)
    exchange.body, exchange.is_received = json.dumps(body).encode(), True
    return sent[-1]["body"] if asyncio.run(Shortcut(backend).answer(exchange)) else None


@pytest.mark.parametrize("body", ANSWERED + REFUSED, ids=lambda body: str(body)[:80])
@pytest.mark.parametrize("key", [KEY, "wrong"], ids=["key", "wrong key"])
def test_both_ways_in_give_the_same_reply(api, backend, model, body, key):
    path, headers = f"/v1/models/{model}/predict", {"Authorization": f"Bearer {key}"}
    slow = api.post(path, json=body, headers=headers | THROUGH_FLASK)
    assert essence(api.post(path, json=body, headers=headers)) == essence(slow)
    assert slow.ok == (body in ANSWERED and key == KEY)
    assert shortcut_reply(backend, model, body, key) == (slow.content if slow.ok else None)


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        ([ROW], [(b"origin", b"https://example.com")]),
        ([ROW] * 5000, []),
        ([ROW | {"more": "a" * 2**20}], []),
        ({"rows": [ROW] * 600, "keep": ["x", "c"]}, []),
        ([ROW | {"c": f"level {n}"} for n in range(600)], []),
        ([ROW | {"c": "a" * 2**15}], []),
        ({"columns": ["x", "c", *map(str, range(5000))], "rows": [[2] * 5002]}, []),
    ],
    ids=["origin", "rows", "bytes", "kept", "levels", "long cell", "names"],
)
def test_heavy_work_and_browsers_are_left_to_flask(api, backend, model, body, headers):
    assert shortcut_reply(backend, model, body, headers=headers) is None
    assert api.post(f"/v1/models/{model}/predict", json=body).ok
