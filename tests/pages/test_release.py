"""The list of models, versions, aliases and deleting."""

import re

import pytest
from playwright.sync_api import expect

from tests.pages.month import fits_a_phone, two_versions
from tests.running import KEY, ok


@pytest.fixture
def named(api):
    return two_versions(api)


def point(api, name, alias="live", **wish):
    return ok(api.put(f"/v1/models/{name}/aliases/{alias}", json=wish))


def live(api, name):
    found = ok(api.get(f"/v1/models/{name}/aliases/live"))
    return found["version"], found["threshold"]


def test_the_list_has_a_row_for_each_name_and_keeps_itself_current(page, api, named):
    name, _, second = named
    page.goto("/ui/models")  # It was opened before there was any model to search for.
    page.get_by_role("searchbox").fill(name.upper())
    page.keyboard.press("Enter")
    rows = page.locator("#models tbody tr")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("2 versions")
    expect(rows).to_contain_text("Good fit")
    expect(rows).to_contain_text(f"AUC {second['metrics']['validation']['auc']:.3f}")
    point(api, name, version=1)
    expect(rows).to_contain_text("@live → v1")


def test_a_first_visit_leads_to_the_upload(start, visit):
    visitor = visit(start("--no-worker"))
    assert 'type="file"' in visitor.get("/ui/models").text
    assert "No model has such" in visitor.get("/ui/models?q=%25%00").text


def test_an_alias_is_made_moved_rolled_back_removed_and_restored(page, api, named):
    name = named[0]
    page.on("dialog", lambda question: question.accept())
    page.goto(f"/ui/models/{name}@1/versions")
    page.get_by_label("Threshold").fill("0,3 ")
    page.keyboard.press("Enter")
    alias, said = page.get_by_role("group", name="@live"), page.get_by_role("status")
    expect(said).to_contain_text("version 1, with a threshold of 0.3")

    alias.get_by_label("Version").select_option("2")
    alias.get_by_role("button", name="Save").click()
    expect(said).to_contain_text("keeps its threshold of 0.3")
    assert (live(api, name), "`" in said.inner_text()) == ((2, 0.3), False)

    alias.get_by_role("button", name="Roll back to v1 at 0.3").click()
    expect(said).to_contain_text("version 1")
    alias.get_by_label("Threshold").fill("")
    alias.get_by_role("button", name="Save").click()
    expect(said).to_have_text(f"{name}@live now points at version 1.")
    assert live(api, name) == (1, None)

    alias.get_by_role("button", name="Remove").click()
    expect(page.locator("#history tbody tr").first).to_contain_text("Removed from v1")
    page.get_by_role("button", name="Restore v2 at 0.3").click()
    expect(said).to_contain_text("version 2")
    assert live(api, name) == (2, 0.3)


@pytest.mark.parametrize(
    ("alias", "threshold", "words"),
    [("live", "", "exists already"), ("9 <b>", "", "cannot be an alias"), ("next", "30", "0 to 1")],
)
def test_a_refused_alias_keeps_the_form_and_moves_nothing(
    page, api, named, alias, threshold, words
):
    name = named[0]
    point(api, name, version=1)
    page.goto(f"/ui/models/{name}/versions")
    form = page.get_by_role("group", name="Make an alias")
    form.get_by_label("New alias").fill(alias)
    form.get_by_label("Threshold").fill(threshold)
    form.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text(words)
    expect(form.get_by_label("New alias")).to_have_value(alias)
    assert live(api, name) == (1, None)


def test_a_threshold_saved_on_an_old_page_undoes_no_move(page, api, named):
    name = named[0]
    point(api, name, version=1)
    page.goto(f"/ui/models/{name}/versions")
    point(api, name, version=2)
    page.get_by_role("group", name="@live").get_by_label("Threshold").fill("0.4")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("version 2")
    assert live(api, name) == (2, 0.4)


def test_deleting_a_version_that_an_alias_holds_offers_the_way_on(page, api, named):
    name = named[0]
    point(api, name, version=2)
    page.goto(f"/ui/models/{name}/versions")
    page.get_by_role("button", name="Delete v2").click()
    expect(page.get_by_role("alert")).to_contain_text(f"{name}@live")
    page.get_by_label("What becomes").select_option("1")
    page.get_by_role("button", name="delete v2").click()
    expect(page.get_by_role("status")).to_contain_text("Version 2")
    expect(page.locator("#versions tbody tr")).to_have_count(1)
    assert live(api, name) == (1, None)

    page.get_by_role("button", name="Delete v1").click()
    page.get_by_label("What becomes").select_option("none")
    page.get_by_role("button", name="delete v1").click()
    expect(page.locator("h1")).to_have_text("Models")
    assert api.get(f"/v1/models/{name}").status_code == 404


def test_no_link_is_dead_once_the_job_and_the_dataset_are_deleted(page, api, named):
    name, first, _ = named
    page.goto(f"/ui/models/{name}@1/versions")
    expect(page.locator("#ties a")).to_have_count(3)
    for path in (f"jobs/{first['job']}", f"datasets/{first['dataset']}"):
        assert api.delete(f"/v1/{path}").ok
    page.reload()
    expect(page.locator("#ties")).to_contain_text("a dataset that is deleted")
    for link in set(page.locator("main a").evaluate_all("all => all.map(a => a.href)")):
        assert page.request.get(link).ok, link


def test_a_limited_key_sees_only_its_own_names(each_api, visit):
    ours, theirs = (two_versions(each_api) for _ in range(2))
    point(each_api, theirs[0], "hidden", version=1)
    key = ok(each_api.post("/v1/keys", json={"scope": "write", "models": [ours[0]]}))["key"]
    visitor, everything = visit(each_api, key), visit(each_api, KEY).get("/ui/models").text
    assert (theirs[0] in everything, "@hidden" in everything) == (True, True)
    seen = "".join(
        ok_text(visitor.get(f"/ui/models{path}"))
        for path in ("", *(f"/{ours[0]}/{tab}" for tab in ("versions", "use", "watch")))
    )
    assert re.search(f"{ours[0]}.*2 versions.*Good fit", seen, re.DOTALL)
    assert not re.search(f"{theirs[0]}|@hidden|dataset_[0-9a-f]", seen)
    for tab in ("versions", "use", "watch", "export"):
        assert visitor.get(f"/ui/models/{theirs[2]['id']}/{tab}").status_code == 404


def ok_text(response):
    assert response.ok, response.text
    return response.text


def test_long_names_fit_a_phone(page, api):
    name = two_versions(api, "W" * 64)[0]
    point(api, name, "W" * 64, version=1)
    for path in ("", f"/{name}/versions", f"/{name}@1/use", f"/{name}/watch"):
        page.goto(f"/ui/models{path}")
        assert fits_a_phone(page), path
