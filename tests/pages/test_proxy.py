"""Behind a TLS proxy that rewrites Host and serves Theta under a path prefix."""

import re
from urllib.parse import urljoin

import pytest
import requests

from tests.proxy import PREFIX
from tests.running import KEY, LINE, ok


@pytest.fixture
def http(certificate):
    with requests.Session() as session:
        session.trust_env, session.verify = False, str(certificate)
        session.headers["Authorization"] = f"Bearer {KEY}"
        yield session


def test_location_leads_to_what_was_made(api, http, public_url):
    model = api.fit()
    for path, sent in {
        "datasets": {"data": LINE},
        "jobs": {"json": {"dataset": model["dataset"], "target": "y"}},
        "models": {"data": api.get(f"/v1/models/{model['id']}/export").content},
        "keys": {"json": {"scope": "predict"}},
    }.items():
        made = http.post(f"{public_url}/v1/{path}", **sent)
        assert ok(http.get(urljoin(made.url, made.headers["Location"])))["id"] == ok(made)["id"]


def test_next_leads_through_a_list_and_keeps_its_filter(api, http, public_url):
    made = [api.fit(name="proxied")["id"] for _ in range(3)]
    listed, url = [], f"{public_url}/v1/models?name=proxied&limit=1"
    while url:
        page = ok(http.get(url))
        listed += [item["id"] for item in page["items"]]
        url = page["next"] and urljoin(url, page["next"])
    assert listed == made[::-1]


@pytest.mark.parametrize(
    ("asked", "reached"),
    [
        ("/", "/ui/sign-in?next=/ui/models"),
        ("/ui", "/ui/sign-in?next=/ui/models"),
        ("/ui/", "/ui/sign-in?next=/ui/models"),
        ("/ui/jobs/1/plots/cost.svg", "/ui/sign-in?next=/ui/jobs/1/plots/cost.svg"),
        ("/docs/", "/docs"),
    ],
)
def test_redirects_stay_behind_the_proxy(http, public_url, asked, reached):
    reply = http.get(public_url + asked)
    assert (reply.status_code, reply.url) == (200, public_url + reached)


def test_no_page_has_a_link_that_leaves_the_prefix(api, visit):
    model, visitor = api.fit(), visit(api)
    paths = ["models", "datasets", "jobs", "no/such/page", f"models/{model['id']}"]
    paths += [f"models/{model['id']}/{tab}" for tab in ("versions", "use", "watch")]
    paths += [f"datasets/{model['dataset']}/train", "models/gone@1", "sign-in"]
    for path in (*paths, f"datasets/{model['dataset']}", f"jobs/{model['job']}"):
        links = re.findall(r'(?:href|src|action)="(.*?)"', visitor.get(f"/ui/{path}").text)
        reached = [urljoin(f"{PREFIX}/ui/{path}", link) for link in links]
        assert reached
        assert [url for url in reached if not re.match(f"{PREFIX}/(ui/|docs)", url)] == []
