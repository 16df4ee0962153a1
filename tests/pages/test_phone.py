"""A walk over every page that a link leads to, on a phone, with very long names."""

import random
import re

import pytest

from tests.pages import steps
from tests.running import ok

LONG = "Überlang" * 20
NAME = "w" * 64
NOT_A_PAGE = re.compile(r"/(plots|download|export|scored|docs)\b")
# A table of many columns may scroll in its own box, but a name must leave room for its neighbour.
FAULTS = """() => {
    for (const details of document.querySelectorAll("details")) details.open = true;
    const first = (kind, selector, isFaulty) => [...document.querySelectorAll(selector)]
        .filter(each => each.checkVisibility() && isFaulty(each))
        .slice(0, 1)
        .map(each => `${kind}: ${each.outerHTML.slice(0, 120)}`);
    const juts = (each) => each.getBoundingClientRect().right > innerWidth + 1;
    const inBox = (each) => each.closest(".scroll, .figures, pre");
    const unnamed = (each) => !(each.labels.length || each.ariaLabel);
    return [
        ...first("scrolls sideways", "html", each => each.scrollWidth > innerWidth),
        ...first("juts out", "body *", each => juts(each) && !inBox(each)),
        ...first("pushed out", "td:nth-child(2)", each => juts(each) && !each.closest(".preview")),
        ...first("too wide", "th, td", each => each.offsetWidth > innerWidth && each.colSpan < 2),
        ...first("no label", "input, select, textarea", unnamed),
    ];
}"""
LINKS = "links => links.map(link => link.href.split('#')[0])"


def table():
    rng, lines = random.Random(0), [f"{LONG}x,{LONG}kind,{LONG}y"]
    for _ in range(120):
        x = rng.gauss(0, 1)
        lines.append(f"{x},{LONG}{rng.choice('abc')},{LONG}{x + rng.gauss(0, 1) > 0}")
    return "\n".join(lines)


def walk(page, url, *paths):
    """The faults of each page, by its address. Pages that differ only in a query count once."""
    waiting, seen, faults = [url + path for path in paths], set(), {}
    while waiting:
        address = waiting.pop()
        if (path := address.partition("?")[0]) in seen or NOT_A_PAGE.search(path):
            continue
        seen.add(path)
        reply = page.goto(address)
        if found := page.evaluate(FAULTS) + ([] if reply.ok else [reply.status]):
            faults[address] = found
        waiting += page.locator("a[href]").evaluate_all(LINKS)
    return seen, faults


@pytest.fixture
def phone(tab, start):
    service = start()
    page = tab(service.url, viewport={"width": 360, "height": 740})
    # A plot's box has its size without it, and drawing them all would take most of the time.
    page.route("**/plots/**", lambda route: route.abort())
    page.goto("/")
    steps.sign_in(page)
    page.wait_for_url("**/ui/models")
    return page, service


def test_every_page_fits_and_no_link_is_dead_even_after_deleting(phone):
    page, api = phone
    dataset = ok(api.post("/v1/datasets", files={"file": (f"{LONG}.csv", table())}))["id"]
    job = api.job(dataset, f"{LONG}y", name=NAME)
    api.job(dataset, None, task="clustering", clusters=2)
    api.job(dataset, f"{LONG}x", solver="gd", learning_rate=1000)
    ok(api.put(f"/v1/models/{NAME}/aliases/{NAME}", json={"version": 1}))
    checked = f"/ui/models/{job['model']}/watch/{dataset}"
    seen, faults = walk(page, api.url, "/ui/models", checked)
    assert faults == {}
    assert {"train", "versions", "use", "watch"} <= {path.rpartition("/")[2] for path in seen}

    assert api.delete(f"/v1/datasets/{dataset}").ok
    assert api.delete(f"/v1/jobs/{job['id']}").ok
    assert walk(page, api.url, "/ui/models")[1] == {}
