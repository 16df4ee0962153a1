"""Calls from a page of another origin."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.proxy import serving
from tests.running import KEY, Service

ALLOWED = "Access-Control-Allow-Origin"
SHOP, IPV6 = "https://shop.example", "http://[::1]:3000"
CALL = """async ([url, key]) => {
    const headers = {Authorization: `Bearer ${key}`, Accept: "text/csv"};
    const reply = await fetch(url, {method: "POST", headers, body: '[{"x": 10}]'});
    return [reply.status, Object.fromEntries(reply.headers)];
}"""


class BlankPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


@pytest.fixture(scope="module")
def site():
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), BlankPage)) as port:
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def shared(tmp_path_factory, site):
    settings = {"THETA_CORS_ORIGINS": f"{site},{SHOP},{IPV6}", "THETA_WEB_PROCESSES": 1}
    with Service(tmp_path_factory.mktemp("cors"), **settings) as service:
        yield service


def preflight(service, path, origin):
    headers = {"Authorization": None, "Origin": origin, "Access-Control-Request-Method": "DELETE"}
    return service.call("OPTIONS", path, headers=headers)


def test_a_listed_origins_page_reads_replies_errors_and_headers(chromium, site, shared, api):
    model = shared.fit()["id"]
    with chromium.new_context() as context:
        page, path = context.new_page(), f"/v1/models/{model}/predict"
        page.goto(site)
        status, headers = page.evaluate(CALL, [shared.url + path, KEY])
        assert (status, headers["theta-model"], "x-request-id" in headers) == (200, model, True)
        assert page.evaluate(CALL, [shared.url + path, "wrong"])[0] == 401
        assert page.evaluate(CALL, [f"{shared.url}/v1/nowhere?a=1", KEY])[0] == 404
        with pytest.raises(Exception, match="Failed to fetch"):
            page.evaluate(CALL, [api.url + path, KEY])


def test_a_small_json_prediction_carries_the_header(shared):
    path, sent = f"/v1/models/{shared.fit()['id']}/predict", {"json": [{"x": 1}]}
    for _ in range(4):  # Once a model is loaded, such a request may take the shortcut.
        assert shared.post(path, headers={"Origin": SHOP}, **sent).headers[ALLOWED] == SHOP


@pytest.mark.parametrize("origin", [SHOP, IPV6])
@pytest.mark.parametrize(
    "path", ["/v1/jobs/1?wait=1", "/v2", "/v2/models/m/infer", "/openapi.json"]
)
def test_a_preflight_needs_no_key(shared, path, origin):
    reply = preflight(shared, path, origin)
    assert (reply.status_code, reply.headers[ALLOWED]) == (204, origin)
    assert "DELETE" in reply.headers["Access-Control-Allow-Methods"]
    assert "Origin" in reply.headers["Vary"]
    assert "Access-Control-Allow-Credentials" not in reply.headers


@pytest.mark.parametrize("origin", [f"{SHOP}.other", f"{SHOP}:8", "https://shopxexample", "null"])
def test_other_origins_are_not_allowed(shared, origin):
    assert ALLOWED not in preflight(shared, "/v1/jobs", origin).headers
    assert ALLOWED not in shared.get("/v1/jobs", headers={"Origin": origin}).headers


@pytest.mark.parametrize("path", ["/", "/ui/sign-in", "/ui/models", "/ui/v1/jobs"])
def test_the_pages_stay_closed(shared, path):
    assert ALLOWED not in preflight(shared, path, SHOP).headers
    reply = shared.get(path, headers={"Origin": SHOP}, allow_redirects=False)
    assert ALLOWED not in reply.headers


def test_a_preflights_header_opens_no_other_method(shared):
    headers = {"Authorization": None, "Origin": SHOP, "Access-Control-Request-Method": "GET"}
    assert shared.get("/v1/jobs", headers=headers).status_code == 401
