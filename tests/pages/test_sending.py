"""A form makes one thing, and keeps its values through Back and Forward."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.pages import steps
from tests.pages.conftest import launch
from tests.running import LINE

# Both in one task, so that the second meets the button before any reply can.
CLICK_TWICE = """button => {
    button.click();
    button.click();
    return button.ariaBusy;
}"""
ARRIVED_BEFORE_FIRST_FRAME = """async (script) => {
    await new Promise(requestAnimationFrame);
    const fetched = performance.getEntriesByType("resource");
    return fetched.find(({name}) => name.endsWith(script)).responseEnd <= firstFrame;
}"""


def test_a_double_click_uploads_and_trains_once(page, api):
    posts = []
    page.on("request", lambda sent: sent.method == "POST" and posts.append(sent))
    page.goto("/ui/datasets")
    steps.choose_file(page, "twice.csv")
    assert page.get_by_role("button", name="Upload").evaluate(CLICK_TWICE) == "true"
    page.wait_for_url("**/ui/datasets/*")
    [dataset] = steps.datasets_from(api, "twice.csv")
    steps.fill_training_form(page, dataset["id"], "twice")
    assert steps.train_button(page).evaluate(CLICK_TWICE) == "true"
    page.wait_for_url("**/ui/jobs/*")
    assert (len(posts), len(steps.jobs_on(api, dataset["id"]))) == (2, 1)


@pytest.mark.parametrize(
    ("path", "script"),
    [
        ("models/{id}", "sending.js"),
        ("models/{id}/use", "new_rows.js"),
        ("datasets/{dataset}/train", "train.js"),
        ("jobs/{job}", "job.js"),
    ],
)
def test_nothing_shows_until_the_scripts_have_run(page, api, path, script):
    def arrive_late(route):
        page.wait_for_timeout(500)
        route.continue_()

    page.route(f"**/{script}", arrive_late)
    page.add_init_script("requestAnimationFrame(() => window.firstFrame = performance.now())")
    page.goto(f"/ui/{path.format(**api.fit())}")
    assert page.evaluate(ARRIVED_BEFORE_FIRST_FRAME, script)


def test_without_script_a_repeat_makes_nothing_unless_it_differs(each_api, visit):
    visitor = visit(each_api)

    def upload(text=LINE, once="first"):
        reply = visitor.post("/ui/datasets", {"once": once}, files={"file": ("same.csv", text)})
        return re.search(r"/datasets/(\w+)", reply.url)[1]

    with ThreadPoolExecutor() as pool:
        [made] = set(pool.map(upload, [LINE] * 3))
    assert len({made, upload(LINE + "5,11\n"), upload(once="second")}) == 3
    assert each_api.delete(f"/v1/datasets/{made}").ok
    assert made != upload() == upload()


@pytest.fixture(scope="module")
def caching_chromium(playwright, require):
    return launch(playwright, require, ignore_default_args=["--disable-back-forward-cache"])


@pytest.mark.parametrize("browser", ["chromium", "caching_chromium"])
def test_back_keeps_the_form_and_a_change_makes_a_new_job(request, browser, tab, api):
    page, dataset = tab(api.url, request.getfixturevalue(browser)), api.upload()
    page.goto("/")
    steps.sign_in(page)
    page.wait_for_url("**/ui/models")
    steps.fill_training_form(page, dataset, "before")
    steps.train(page)
    # Playwright's own go_back waits for a load, which a cached page does not have.
    page.evaluate("history.back()")
    name = page.locator("#train [name=name]")
    expect(name).to_have_value("before")
    expect(page.get_by_label("Column to predict").locator(":checked")).to_have_text("y")
    expect(steps.train_button(page)).to_be_enabled()
    name.fill("after")
    steps.train(page)
    assert [job["name"] for job in steps.jobs_on(api, dataset)] == ["after", "before"]


def test_back_reaches_a_form_that_was_refused(page, api):
    steps.fill_training_form(page, api.upload(), "not a name!")
    steps.train_button(page).click()
    expect(page.get_by_role("alert").first).to_be_visible()
    page.locator("#train [name=name]").fill("mended")
    steps.train(page)
    page.go_back()
    expect(page.locator("#train [name=name]")).to_have_value("mended")


def test_back_and_forward_keep_a_prediction_and_a_search(page, api):
    steps.try_line(page, api).fill("10")
    page.goto("/ui/datasets")
    page.get_by_role("searchbox").fill("half typed")
    page.go_back()
    expect(page.locator("output")).to_contain_text("21.0")
    page.go_forward()
    expect(page.get_by_role("searchbox")).to_have_value("half typed")


def test_after_signing_out_back_shows_nothing(page, api):
    steps.fill_training_form(page, api.upload(), "private name!")
    steps.train_button(page).click()
    expect(page.get_by_role("alert").first).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/ui/sign-in")
    with page.expect_event("requestfailed", lambda sent: sent.is_navigation_request()):
        page.evaluate("history.back()")
