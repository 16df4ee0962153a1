import re

import pytest

from service.actions.backend import Backend
from service.api.access import scope_of
from service.api.app import create_app
from service.settings import Settings
from tests.running import KEY, ok, refusal

PUBLIC = re.compile(r"/(healthz|readyz|openapi\.json|docs(/.*)?|v2/health/.*)")
API = re.compile(r"/(v\d/.*|v2|metrics)")


def bearing(key):
    return {"headers": {"Authorization": key and f"Bearer {key}"}}


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    """Each method and path of the API, with the scope that it needs."""
    app = create_app(Backend(Settings(data_dir=tmp_path_factory.mktemp("routes"))))
    return [
        (method, re.sub(r"<.*?>", "1", rule.rule), scope_of(app.view_functions[rule.endpoint]))
        for rule in app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if API.fullmatch(rule.rule) and not PUBLIC.fullmatch(rule.rule)
    ]


def test_every_route_refuses_a_missing_or_wrong_key(api, calls):
    for method, path, _ in calls:
        for key in (None, "wrong"):
            assert api.call(method, path, **bearing(key)).status_code == 401, (method, path)


def test_a_route_that_declares_nothing_needs_an_admin_key():
    assert scope_of(lambda: None) == "admin"


@pytest.mark.parametrize(
    ("scope", "beyond"), [("predict", {"write", "admin"}), ("write", {"admin"})]
)
def test_a_key_opens_only_the_routes_of_its_scope(api, calls, scope, beyond):
    key = ok(api.post("/v1/keys", json={"scope": scope}))["key"]
    for method, path, needed in calls:
        status = api.call(method, path, **bearing(key)).status_code
        assert (status == 403) == (needed in beyond), (method, path)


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
