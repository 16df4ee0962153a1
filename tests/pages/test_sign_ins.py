"""A sign-in that ends, or is renewed on another tab, costs nobody their work."""

import pytest
from playwright.sync_api import expect

from tests.pages import steps
from tests.running import KEY


@pytest.mark.parametrize("end", [steps.end_sign_in, lambda page: page.context.clear_cookies()])
def test_a_form_is_sent_after_signing_in_again(page, api, end):
    dataset = api.upload()
    steps.fill_training_form(page, dataset, "held")
    end(page)
    steps.train_button(page).click()
    steps.sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("unknown")
    assert steps.jobs_on(api, dataset) == []
    steps.sign_in(page)
    page.wait_for_url("**/ui/jobs/*")
    assert [job["name"] for job in steps.jobs_on(api, dataset)] == ["held"]


def test_a_chosen_file_is_sent_after_signing_in_again(page, api):
    page.goto("/ui/datasets")
    steps.choose_file(page, "held.csv")
    steps.end_sign_in(page)
    # The list below the form may notice first, and cover the button.
    page.locator("button", has_text="Upload").dispatch_event("click")
    steps.sign_in(page.get_by_role("dialog"), "wrong")
    expect(page.get_by_role("dialog")).to_contain_text("unknown")
    steps.sign_in(page.get_by_role("dialog"))
    page.wait_for_url("**/ui/datasets/*")
    assert len(steps.datasets_from(api, "held.csv")) == 1


def test_a_live_answer_waits_for_a_sign_in_on_any_tab(page, api):
    field = steps.try_line(page, api)
    steps.end_sign_in(page)
    field.fill("10")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Sign in again")).to_be_visible()
    other = page.context.new_page()
    other.goto("/")
    steps.sign_in(other)
    expect(page.locator("output")).to_contain_text("21.0")
    expect(page.locator("#trouble")).to_be_empty()


@pytest.mark.parametrize("script", [True, False])
def test_signing_in_on_two_tabs_leads_both_to_their_pages(tab, api, script):
    first = tab(api.url, java_script_enabled=script)
    second = first.context.new_page()
    first.goto("/ui/jobs")
    second.goto("/ui/datasets?q=a+b")
    for page, path in {first: "/ui/jobs", second: "/ui/datasets?q=a+b"}.items():
        steps.sign_in(page)
        page.wait_for_url(api.url + path)
        assert page.reload().ok
    assert first.reload().ok


def test_without_script_a_form_of_an_earlier_sign_in_is_offered_again(tab, api):
    page, dataset = tab(api.url, java_script_enabled=False), api.upload()
    other = page.context.new_page()
    other.goto("/")
    steps.sign_in(other)
    other.wait_for_url("**/ui/models")
    steps.fill_training_form(page, dataset, "offered")
    other.get_by_role("button", name="Sign out").click()
    steps.sign_in(other)
    other.wait_for_url("**/ui/models")
    steps.train_button(page).click()
    expect(page.get_by_role("heading")).to_have_text("Your form is kept")
    assert steps.jobs_on(api, dataset) == []
    page.get_by_role("button", name="Send it now").click()
    page.wait_for_url("**/ui/jobs/*")
    assert [job["name"] for job in steps.jobs_on(api, dataset)] == ["offered"]


@pytest.mark.parametrize("key", [KEY, None])
@pytest.mark.parametrize(
    "headers", [{"Sec-Fetch-Site": "same-site"}, {"Origin": "http://127.0.0.1:1"}, {}]
)
def test_a_form_from_elsewhere_is_neither_held_nor_offered(api, visit, key, headers):
    visitor, fields = visit(api, key), {"form_token": "", "held": "a=planted", "b": "planted"}
    for path in ("/ui/jobs/1/delete", "/ui/sign-in?send=/ui/jobs/1/delete", "/ui/sign-in"):
        reply = visitor.post(path, fields, headers=headers)
        assert "planted" not in reply.text
        assert "Set-Cookie" not in reply.headers
