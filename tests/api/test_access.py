import json
import re
import socket
from select import select
from urllib.parse import quote

import pytest

from service import pages
from service.actions.backend import Backend
from service.api.access import scope_of
from service.api.app import create_app
from service.settings import Settings
from tests.running import KEY, LINE, ok, refusal, until

# Written out, and not read from the routes, so that opening one takes a change here too.
PUBLIC = re.compile(
    r"/(healthz|readyz|openapi\.json|docs(/.*)?|v2/health/\w+|ui/?|ui/sign-in|ui/assets/1|)"
)
FOR_PREDICT_KEYS = re.compile(r"/(v1/models/1/(predict|invocations)|v2(/.*)?|metrics)")


def bearing(key):
    return {"headers": {"Authorization": key and f"Bearer {key}"}, "allow_redirects": False}


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    """Each method and path that the application has, but the public ones."""
    app = create_app(Backend(Settings(data_dir=tmp_path_factory.mktemp("routes"))), pages.routes)
    rules = [(rule, re.sub(r"<.*?>", "1", rule.rule)) for rule in app.url_map.iter_rules()]
    return [
        (method, path)
        for rule, path in rules
        for method in rule.methods - {"OPTIONS"}
        if not PUBLIC.fullmatch(path)
    ]


def test_every_route_refuses_a_missing_or_wrong_key(each_api, calls):
    for method, path in calls:
        for key in (None, "wrong"):
            reply = each_api.call(method, path, **bearing(key))
            to_sign_in = "../ui/sign-in" in reply.headers.get("Location", "")
            assert reply.status_code == 401 or to_sign_in, (method, path)


def test_a_route_that_declares_nothing_needs_an_admin_key():
    assert scope_of(lambda: None) == "admin"


@pytest.mark.parametrize("scope", ["predict", "write"])
def test_a_key_opens_only_the_routes_of_its_scope(each_api, calls, scope):
    key = ok(each_api.post("/v1/keys", json={"scope": scope}))["key"]
    for method, path in calls:
        if not path.startswith("/ui/"):
            may = FOR_PREDICT_KEYS.fullmatch(path) if scope == "predict" else "/keys" not in path
            status = each_api.call(method, path, **bearing(key)).status_code
            assert (status != 403) == bool(may), (method, path)


def test_a_revoked_key_stops_at_once(each_api):
    path = f"/v1/models/{each_api.fit()['id']}/predict"
    key = ok(each_api.post("/v1/keys", json={"scope": "predict"}))
    for _ in range(3):
        ok(each_api.post(path, json=[{"x": 1}], **bearing(key["key"])))
    assert each_api.delete(f"/v1/keys/{key['id']}").ok
    assert "revoked" in refusal(each_api.post(path, json=[{"x": 1}], **bearing(key["key"])), 401)


def test_no_key_is_stored_logged_or_listed(api):
    secret = ok(api.post("/v1/keys", json={"scope": "write"}))["key"]
    ok(api.get("/v1/models", **bearing(secret)))
    files = [file.read_bytes() for file in api.home.rglob("*") if file.is_file()]
    for written in (*files, api.get("/v1/keys").content):
        assert secret.encode() not in written
        assert KEY.encode() not in written


def test_a_path_or_address_from_a_client_is_never_opened(each_api, tmp_path):
    (private := tmp_path / "private.csv").write_text(LINE)
    model = each_api.fit()["id"]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/table.csv"
        for place in (str(private), private.as_uri(), "../theta.db", address):
            refusal(each_api.post("/v1/datasets", data=place), 422)
            refusal(each_api.post("/v1/jobs", json={"dataset": place, "target": "y"}), 404)
            refusal(each_api.post(f"/v1/models/{model}/score", json={"dataset": place}), 404)
            refusal(each_api.post(f"/v1/models/{model}/predict", data=place), 422)
            named = ok(each_api.post("/v1/datasets", files={"file": (place, "a,b\n1,2\n")}))
            assert (named["filename"], named["rows"]) == (place, 1)
        assert select([listener], [], [], 0)[0] == []
    assert private.read_text() == LINE


def test_users_text_stays_text_in_sql_headers_and_logs(each_api):
    odd = "'); DROP TABLE models; --\r\nX-Planted: 1\0%s"
    model = each_api.fit(json.dumps([{"x": x, "y": odd if x % 3 else "b"} for x in range(9)]))
    assert odd in model["classes"]
    for path in ("/v1/models/{}", "/v1/jobs/{}", "/v1/models?name={}", "/v1/keys/{}"):
        reply = each_api.get(path.format(quote(odd, safe="")))
        assert reply.status_code in (404, 422)
        assert "X-Planted" not in reply.headers
    until(lambda: reply.headers["X-Request-Id"] in each_api.log())
    assert not re.search(r"^X-Planted", each_api.log(), re.MULTILINE)
