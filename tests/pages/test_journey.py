"""From a file to a watched release, behind a TLS proxy with a path prefix, by keyboard alone."""

import json
import subprocess
from pathlib import Path

from playwright.sync_api import expect

from tests.proxy import PREFIX
from tests.running import KEY, clean_environment, ok

CHURN = Path(__file__).parents[2] / "examples" / "churn.csv"
MAX_TABS = 200
HAS_FOCUS = "control => control === document.activeElement"
LOAD_IMAGES = """() => Promise.all([...document.images].map(image => {
    image.loading = "eager";
    return image.decode();
}))"""


def tab_to(control):
    expect(control).to_be_visible()
    for _ in range(MAX_TABS):
        if control.evaluate(HAS_FOCUS):
            break
        control.page.keyboard.press("Tab")
    expect(control).to_be_focused()
    expect(control).not_to_have_css("outline-style", "none")
    return control.page.keyboard


def follow(page, role, name):
    control = page.get_by_role(role, name=name).first
    keyboard = tab_to(control)
    with page.expect_navigation():
        keyboard.press("Enter")


def enter(control, text):
    keyboard = tab_to(control)
    keyboard.press("ControlOrMeta+a")
    keyboard.type(text)


def choose_file(page):
    with page.expect_file_chooser() as chooser:
        tab_to(page.locator("[type=file]")).press("Space")
    chooser.value.set_files(CHURN)


def train(page):
    follow(page, "button", "Train")
    follow(page, "link", "Open the model")
    expect(page.locator("output")).to_be_visible()


def test_the_whole_journey(tab, api, public_url, certificate):
    page, failures = tab(public_url), []
    page.on("response", lambda reply: reply.status >= 400 and failures.append(reply.url))
    page.on("dialog", lambda question: question.accept())
    page.goto(f"{public_url}/ui/datasets")
    enter(page.get_by_label("API key"), KEY)
    follow(page, "button", "Sign in")
    [cookie] = page.context.cookies()
    assert (cookie["path"], cookie["secure"]) == (f"{PREFIX}/ui", True)
    expect(page.locator("header nav a")).to_have_text(["Datasets", "Jobs", "Models", "API"])
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_be_focused()

    choose_file(page)
    follow(page, "button", "Upload")
    follow(page, "link", "Train a model")
    tab_to(page.get_by_label("Column to predict")).type("churned")
    enter(page.locator("#train [name=name]"), "journey")
    page.context.clear_cookies()
    follow(page, "button", "Train")
    enter(page.get_by_label("API key"), KEY)
    page.keyboard.press("Enter")
    follow(page, "link", "Open the model")
    page.evaluate(LOAD_IMAGES)
    enter(page.locator("#trial").get_by_label("tenure"), "3")
    expect(page.locator("#curl")).to_contain_text('"tenure":3,')
    expect(page.locator("#curl")).to_contain_text(f" {public_url}/v1/models/")
    given = {"THETA_API_KEY": KEY, "no_proxy": "*", "CURL_CA_BUNDLE": str(certificate)}
    line = ["sh", "-c", page.locator("#curl").text_content()]
    reply = json.loads(subprocess.check_output(line, env=clean_environment() | given))
    expect(page.locator("output")).to_have_text(reply["predictions"][0])

    follow(page, "link", "Change and train again")
    train(page)
    follow(page, "link", "Versions")
    follow(page, "button", "Make alias")
    assert ok(api.get("/v1/models/journey@live"))["version"] == 2

    follow(page, "link", "Use")
    choose_file(page)
    tab_to(page.get_by_role("button", name="Score")).press("Enter")
    with page.expect_download() as download:
        tab_to(page.get_by_role("link", name="Download churn-scored.csv")).press("Enter")
    assert download.value.path().read_text().count("\n") == CHURN.read_text().count("\n")

    follow(page, "link", "Watch")
    choose_file(page)
    tab_to(page.get_by_role("button", name="Check")).press("Enter")
    page.wait_for_url(f"{public_url}/ui/models/*/watch/*")
    page.evaluate(LOAD_IMAGES)
    follow(page, "button", "Sign out")
    assert (page.url, failures) == (f"{public_url}/ui/sign-in", [])
