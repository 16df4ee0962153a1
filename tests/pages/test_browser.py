import json
import re
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from service.pages.wording import figure
from tests.fitting import articles
from tests.running import KEY, clean_environment

CHURN = Path(__file__).parents[2] / "examples" / "churn.csv"
LOAD_IMAGES = """() => Promise.all([...document.images].map(image => {
    image.loading = "eager";
    return image.decode();
}))"""


def open_model(page):
    page.get_by_role("link", name="Open the model").click()
    expect(page.locator("output")).to_be_visible()


def show_model(page, api, table, target="y", **options):
    model = api.model(api.job(api.upload(table), target, **options))
    page.goto(f"/ui/models/{model['id']}")
    expect(page.locator("output")).to_be_visible()
    return model


def run_curl(page):
    environment = clean_environment() | {"THETA_API_KEY": KEY, "no_proxy": "*"}
    line = page.locator("#curl").text_content()
    return json.loads(
        subprocess.run(["sh", "-c", line], env=environment, capture_output=True).stdout
    )


def test_a_model_is_read_and_tried_and_its_curl_line_asks_the_same(page, api):
    model = show_model(page, api, CHURN, "churned", exclude=["monthly_fee"])
    auc = model["metrics"]["validation"]["auc"]
    expect(page.locator(".tiles > div").first).to_have_text(re.compile(rf"{auc:.3f}\s+guess 0.500"))
    expect(page.locator("#verdict")).to_contain_text("A good fit")
    expect(page.locator("#coefficients td:first-child")).to_have_text(model["terms"])
    page.evaluate(LOAD_IMAGES)
    expect(page.locator(".plot img")).to_have_count(12)

    page.get_by_label("tenure").fill("3")
    expect(page.locator("output")).to_have_text("yes")
    page.locator("#slider").fill("0.95")
    expect(page.locator("output")).to_have_text("no")
    expect(page.locator("#rates")).to_contain_text("0.95 had precision")
    expect(page.locator("#plot-boundary")).to_have_attribute("src", re.compile("threshold=0.95"))
    reply = run_curl(page)
    assert (reply["predictions"], reply["threshold"]) == (["no"], 0.95)
    expect(page.locator(".outcome")).to_contain_text(f"{reply['probabilities'][0][1]:.1%}")

    page.get_by_label("tenure").fill("long")
    expect(page.locator("#answer [role=alert]")).to_contain_text("'long'")
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_names_and_labels_stay_text_in_the_page_and_in_the_shell(page, api):
    column, level = "<script>alert(1)</script>", "it's $(echo a) `b` \\ <img src=x>"
    rows = [f"{i % 7},{level if i % 3 else 'other'},<i>{i % 4 > 0}</i>\n" for i in range(60)]
    show_model(page, api, f"{column},form_token,<b>y</b>\n" + "".join(rows), "<b>y</b>")
    expect(page.get_by_label("form_token")).to_have_value(level)
    expect(page.locator("main :is(script, img[src=x], i, b, u)")).to_have_count(0)
    expect(page.locator("#coefficients")).to_contain_text(column)
    reply = run_curl(page)
    assert reply["warnings"] == []  # The level arrived as it was trained on.
    expect(page.locator("output")).to_have_text(reply["predictions"][0])


def test_clusters_are_shown_with_their_sizes_and_words(page, api):
    show_model(page, api, articles(90).to_csv(index=False), None, task="clustering", clusters=3)
    expect(page.locator(".cluster h2")).to_contain_text(["30 rows"] * 3)
    expect(page.locator(".cluster", has_text="y=farm")).to_contain_text("tractor")
    page.evaluate(LOAD_IMAGES)
    expect(page.locator("#plot-clusters")).to_be_visible()


def test_a_text_model_shows_its_telling_words(page, api):
    page.goto(f"/ui/models/{api.fit(articles(90).to_csv(index=False))['id']}")
    expect(page.locator("h3:has-text('for “sport”') + .words")).to_contain_text("referee")
    page.get_by_label("story").fill("The barley harvest")
    expect(page.locator("output")).to_have_text("farm")
    expect(page.locator("#answer")).to_contain_text("“barley”")


@pytest.mark.parametrize("agrees", [False, True])
def test_deleting_asks_first(page, api, agrees):
    model = api.fit()["id"]
    page.goto(f"/ui/models/{model}")
    page.on("dialog", lambda question: question.accept() if agrees else question.dismiss())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("h1")).to_have_text("Models" if agrees else model[:14])
    assert api.get(f"/v1/models/{model}").ok != agrees


def test_a_dated_model_shows_its_latest_rows_and_its_verdict(page, api):
    lines = (f"2024-{1 + n // 28:02}-{1 + n % 28:02},{n * n % 17}" for n in range(200))
    model = show_model(page, api, "\n".join(["day,sales", *lines]), "sales")
    rmse = model["metrics"]["forward"]["rmse"]
    expect(page.locator(".tiles")).to_contain_text(f"latest rows {figure(rmse)}")
    expect(page.locator("#verdict")).to_contain_text(re.compile("Weak.*latest rows by 'day'"))
