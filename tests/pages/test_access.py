import re
from urllib.parse import urljoin

import pytest

from service import pages
from service.actions import keys, sign_ins
from service.actions.backend import Backend
from service.api.app import create_app
from service.pages.access import COOKIE
from service.settings import Settings
from tests.running import KEY, LINE, ok

OPEN = re.compile(r"/|/ui/?|/ui/sign-in|/ui/assets/.*")
FILE = {"file": ("line.csv", LINE)}
TAKE_FILES = {"/ui/datasets", "/ui/models/1/use", "/ui/models/1/watch"}


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    app = create_app(Backend(Settings(data_dir=tmp_path_factory.mktemp("pages"))), pages.routes)
    return [
        (method, re.sub(r"<.*?>", "1", rule.rule))
        for rule in app.url_map.iter_rules()
        for method in rule.methods & {"GET", "POST"}
        if rule.endpoint.startswith("pages.") and not OPEN.fullmatch(rule.rule)
    ]


def new_key(api, scope):
    return ok(api.post("/v1/keys", json={"scope": scope}))


def test_every_page_sends_a_stranger_to_sign_in(api, visit, calls):
    stranger = visit(api, None)
    for method, path in calls:
        reply = (stranger.get if method == "GET" else stranger.post)(path, allow_redirects=False)
        assert urljoin(path, reply.headers["Location"]).startswith("/ui/sign-in"), (method, path)


@pytest.mark.parametrize("fault", ["no token", "another's token", "another site"])
def test_every_form_must_come_from_our_own_page(api, visit, calls, fault):
    visitor, model = visit(api), api.fit()["id"]
    token = {"no token": "", "another's token": visit(api).token()}.get(fault, visitor.token())
    headers = {"Sec-Fetch-Site": "same-site" if fault == "another site" else "same-origin"}
    for path in ["/ui/sign-in", *(path for method, path in calls if method == "POST")]:
        fields = {"form_token": token, "key": KEY}
        files = FILE if path in TAKE_FILES else None
        url = path.replace("/models/1", f"/models/{model}")
        assert visitor.post(url, fields, files=files, headers=headers).status_code == 403, path


def test_the_cookie_is_guarded_and_neither_holds_nor_replaces_the_key(api, visit):
    visitor = visit(api, None)
    before = visitor.token(), visitor.http.cookies[COOKIE]
    cookie = visitor.post("/ui/sign-in", {"key": KEY}).history[0].headers["Set-Cookie"]
    token = visitor.http.cookies[COOKIE]
    assert {"HttpOnly", "SameSite=Lax"} == set(cookie.split("; ")[1:])
    assert visitor.http.cookies.list_paths() == ["/ui"]
    assert KEY not in cookie
    assert token not in before
    assert api.get("/v1/models", headers={"Authorization": f"Bearer {token}"}).status_code == 401
    assert (
        api.get("/v1/models", headers={"Authorization": None, "Cookie": cookie}).status_code == 401
    )
    stored = b"".join(file.read_bytes() for file in api.home.rglob("*") if file.is_file())
    assert token.encode() not in stored
    assert keys.digest(KEY).encode() not in stored


def test_behind_tls_the_cookie_is_secure(api, visit):
    asked = {"headers": {"Origin": "https://theta.example"}, "allow_redirects": False}
    reply = visit(api, None).post("/ui/sign-in", {"key": KEY}, **asked)
    assert "; Secure" in reply.headers["Set-Cookie"]


@pytest.mark.parametrize("key", ["wrong", "", "ключ"])
def test_a_wrong_key_is_refused(api, visit, key):
    visitor = visit(api, None)
    reply = visitor.post("/ui/sign-in", {"key": key})
    assert (reply.status_code, "unknown" in reply.text) == (401, True)
    assert not visitor.is_signed_in()


@pytest.mark.parametrize(
    ("asked", "given"),
    [("/ui/jobs", "/ui/jobs"), ("//theta.example", "/ui/models"), ("/ui/\r\nx", "/ui/models")],
)
def test_signing_in_leads_only_to_our_own_pages(api, visit, asked, given):
    options = {"params": {"next": asked}, "allow_redirects": False}
    reply = visit(api, None).post("/ui/sign-in", {"key": KEY}, **options)
    assert urljoin(reply.url, reply.headers["Location"]) == api.url + given


def test_a_sign_in_ends_when_it_is_left_even_for_a_copy_of_the_cookie(api, visit):
    visitor, copy = visit(api), visit(api, None)
    copy.http.cookies.update(visitor.http.cookies)
    assert copy.is_signed_in()
    visitor.post("/ui/sign-out")
    assert not copy.is_signed_in()


def test_a_sign_in_holds_on_every_host_until_its_key_is_gone(postgres_api, start, visit):
    shared = {"THETA_DATABASE_URL": postgres_api.environment["THETA_DATABASE_URL"]}
    other = start("--no-worker", THETA_API_KEY=KEY[::-1], THETA_WEB_PROCESSES=1, **shared)
    key = new_key(postgres_api, "write")
    visitor, by_setting = visit(postgres_api, key["key"]), visit(postgres_api)
    form = {"form_token": visitor.token()}
    visitor.url = by_setting.url = other.url
    assert "line.csv" in visitor.post("/ui/datasets", form, files=FILE).text
    assert not by_setting.is_signed_in()  # There, THETA_API_KEY is another key.
    assert postgres_api.delete(f"/v1/keys/{key['id']}").ok
    assert not visitor.is_signed_in()


def test_a_sign_in_expires(backend, monkeypatch):
    _, secret = keys.create(backend, "write")
    assert sign_ins.key_of(backend, sign_ins.begin(backend, secret)).scope == "write"
    monkeypatch.setattr(sign_ins, "LIFETIME_SECONDS", -1)
    assert sign_ins.key_of(backend, sign_ins.begin(backend, secret)) is None


def test_a_predict_key_may_try_a_model_and_see_nothing_of_its_training(api, visit, calls):
    rows = "".join(f"{4100 + i % 9},{['rare', 'usual'][i % 3 > 0]},{i % 2}\n" for i in range(30))
    model = api.fit("x,kind,y\n" + rows, name="guarded")
    visitor = visit(api, new_key(api, "predict")["key"])
    assert "guarded" not in visitor.get("/ui/models").text
    form = visitor.get("/ui/models?ref=guarded").text
    answer = visitor.post(f"/ui/models/{model['id']}", {"cell-0": "1"}).text
    assert "<output>" in answer
    assert not re.search(r'usual|value="410|precision|Coefficients', form + answer)
    allowed = {"/ui/models", "/ui/models/1", "/ui/sign-out", "/ui/1"}
    allowed |= {"/ui/models/1/use", "/ui/models/1/scored/1"}
    for method, path in (call for call in calls if call[1] not in allowed):
        assert (visitor.get if method == "GET" else visitor.post)(path).status_code == 403, path


@pytest.mark.parametrize("path", ["/ui/sign-in", "/ui/jobs", "/ui/models/none", "/ui/nowhere"])
def test_pages_and_their_errors_carry_a_strict_policy(api, visit, path):
    reply = visit(api).get(path)
    policy = reply.headers["Content-Security-Policy"]
    assert reply.headers["Content-Type"].startswith("text/html")
    assert set(re.findall(r" ([^ ;]+)(?:;|$)", policy)) == {"'none'", "'self'"}
    assert "frame-ancestors 'none'" in policy
