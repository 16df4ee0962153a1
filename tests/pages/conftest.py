import re
import shutil
from contextlib import ExitStack

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from tests.proxy import proxy
from tests.running import KEY

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 120_000
# A selector that matches its scope only once the page's scripts have run.
SHOWN = """{
    queryAll: (scope) =>
        performance.getEntriesByType("navigation")[0]?.domContentLoadedEventEnd ? [scope] : [],
}"""
FINDERS = ["locator", "get_by_alt_text", "get_by_label", "get_by_role", "get_by_text"]


class Visitor:
    """A browser without scripts: it keeps cookies and sends forms with their token."""

    def __init__(self, service):
        self.url, self.http = service.url, requests.Session()
        self.http.trust_env = False

    def get(self, path, **options):
        return self.http.get(self.url + path, timeout=60, **options)

    def token(self):
        return re.search(r'name="form_token" value="(\w+)"', self.get("/ui/sign-in").text)[1]

    def post(self, path, fields=None, **options):
        data = {"form_token": self.token(), **(fields or {})}
        return self.http.post(self.url + path, data, timeout=60, **options)

    def is_signed_in(self):
        return self.get("/ui/models", allow_redirects=False).status_code == 200


@pytest.fixture
def visit():
    def arrive(service, key=KEY):
        visitor = Visitor(service)
        if key:
            assert visitor.post("/ui/sign-in", {"key": key}).ok
        return visitor

    return arrive


# For one module only: while Playwright runs, no other test can start an event loop.
@pytest.fixture(scope="module")
def playwright():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        playwright.selectors.register("shown", SHOWN, content_script=True)
        yield playwright


def find_only_what_is_shown(page):
    """A person sees nothing until the scripts have run, but Playwright would act before that."""
    shown = page.locator("shown=")
    for name in FINDERS:
        setattr(page, name, getattr(shown, name))


def launch(playwright, require, **options):
    program = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    return playwright.chromium.launch(executable_path=program, args=QUIET, **options)


@pytest.fixture(scope="module")
def chromium(playwright, require):
    return launch(playwright, require)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory, require):
    require(shutil.which("openssl"), "OpenSSL")
    return tmp_path_factory.mktemp("proxy") / "certificate.pem"


@pytest.fixture(scope="module")
def public_url(api, certificate):
    with proxy(api, certificate) as url:
        yield url


@pytest.fixture
def tab(chromium):
    """A script's error, a breach of the policy or a request outside the URL fails the test."""
    faults = []

    def open_for(url, browser=chromium, **options):
        # The proxy's certificate is one that the tests made.
        context = browser.new_context(base_url=url, ignore_https_errors=True, **options)
        stack.enter_context(context)
        context.set_default_timeout(PATIENCE_MS)
        context.on("page", find_only_what_is_shown)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent))
        return page

    with ExitStack() as stack:
        yield open_for
    assert faults == []


@pytest.fixture
def page(tab, api):
    """Signed in."""
    page = tab(api.url)
    page.goto("/")
    page.get_by_label("API key").fill(KEY)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url("**/ui/models")
    return page
