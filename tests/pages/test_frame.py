"""What every page has: word of a service that is away, live lists, search, notes and ways on."""

import pytest
from playwright.sync_api import expect

from service.pages import notes
from tests.pages import steps
from tests.running import LINE, ok


def go_away(page, way):
    page.route("**/ui/**", lambda route: route.fulfill(status=way) if way else route.abort())


@pytest.mark.parametrize("way", [None, 502])
def test_an_answer_comes_by_itself_once_the_service_is_back(page, api, way):
    field = steps.try_line(page, api)
    go_away(page, way)
    field.fill("10")
    expect(page.locator("#trouble").get_by_text("cannot be reached")).to_be_in_viewport()
    page.unroute_all()
    expect(page.locator("output")).to_contain_text("21.0")
    expect(page.locator("#trouble")).to_be_empty()


def test_a_file_waits_for_the_service(page, api):
    page.goto("/ui/datasets")
    steps.choose_file(page, "patient.csv")
    go_away(page, None)
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_text("cannot be reached")).to_be_in_viewport()
    page.unroute_all()
    page.wait_for_url("**/ui/datasets/*")
    assert len(steps.datasets_from(api, "patient.csv")) == 1


def test_a_list_updates_and_keeps_its_search_and_the_focus(page, api):
    def add(name):
        ok(api.post("/v1/datasets", files={"file": (name, LINE)}))

    add("listed-1.csv")
    page.goto("/ui/datasets?q=listed-")
    page.get_by_role("link", name="listed-1.csv").focus()
    add("other.csv")
    add("listed-2.csv")
    expect(page.locator("[data-live] tbody a")).to_have_text(["listed-2.csv", "listed-1.csv"])
    expect(page.get_by_role("link", name="listed-1.csv")).to_be_focused()


def test_a_search_takes_each_word_as_text(each_api, visit):
    file = {"file": ("Ärzte 100%.csv", LINE.replace("y", "honorar"))}
    dataset = ok(each_api.post("/v1/datasets", files=file))["id"]
    job, visitor = each_api.job(dataset, "honorar", name="fees", validation="none"), visit(each_api)

    def finds(section, q, id):
        reply = visitor.get(f"/ui/{section}", params={"q": q})
        assert reply.ok
        return f"/{section}/{id}" in reply.text

    assert all(finds("datasets", q, dataset) for q in ("ärzte", "CSV 100%", "\0ärzte", dataset))
    assert not any(finds("datasets", q, dataset) for q in ("1_0", "Ä%e", "ärzte nobody", "'"))
    assert all(finds("jobs", q, job["id"]) for q in ("HONORAR", "fees", "ärzte", "succeeded"))
    assert not finds("jobs", "failed", job["id"])


@pytest.mark.parametrize("noun", ["dataset", "job", "model"])
def test_what_was_deleted_has_a_page_with_a_way_on(page, api, noun):
    model = api.fit()
    page.goto(f"/ui/{noun}s/{model.get(noun, model['id'])}")
    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Delete").click()
    page.wait_for_url(f"**/ui/{noun}s")
    page.go_back()
    expect(page.get_by_role("heading")).to_have_text(f"This {noun} is not here")
    expect(page.locator("main")).not_to_contain_text("/v1/")
    page.get_by_role("link", name=f"See all {noun}s").click()
    page.wait_for_url(f"**/ui/{noun}s")


def test_a_note_is_shown_once_and_cannot_be_planted(api, visit):
    visitor = visit(api)
    assert 'role="status"' in visitor.post(f"/ui/datasets/{api.upload()}/delete").text
    assert 'role="status"' not in visitor.get("/ui/datasets").text
    assert "planted" not in visitor.get("/ui/datasets", cookies={notes.COOKIE: "0.planted"}).text
