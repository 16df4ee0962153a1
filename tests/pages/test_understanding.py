"""A model with many columns: what its page leads with, and the form that tries it."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from service.pages import terms
from tests.pages.test_browser import run_curl
from tests.running import ok, until


@pytest.fixture(scope="module")
def wide(api):
    """Two classes, with a threshold of many digits and an alias that has another."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(600, 12)).round(3)).add_prefix("noise")
    table["noise_" + "with_a_long_name" * 6] = random.normal(size=600)
    table["baths"] = random.choice([0.5, 1, 2.5, 3, 4.5], 600)
    table["income"] = random.integers(0, 3000, 600)
    table["y"] = np.where(
        table.income / 300 + table.baths + random.logistic(size=600) > 8, "b", "a"
    )
    job = api.job(api.upload(table.to_csv(index=False)), name="wide", threshold="f1")
    ok(api.put("/v1/models/wide/aliases/live", json={"version": 1, "threshold": 0.2}))
    return api.model(job)


def skip_pictures(route):
    route.abort() if route.request.resource_type == "image" else route.fallback()


def visit_model(page, ref):
    page.route("**/plots/*", skip_pictures)  # Drawing them would take most of a test's time.
    page.goto(f"/ui/models/{ref}")
    expect(page.locator("output")).to_be_visible()


def tile(page, name):
    return page.locator(f".tiles dt:text-is('{name}') + dd")


def test_what_matters_leads_the_page_and_the_form(page, wide):
    visit_model(page, "wide")
    expect(page.locator(".plot img").first).to_have_attribute("src", re.compile("importance"))
    expect(page.locator("#matters strong").nth(1)).to_have_text("baths")
    shown = page.locator(".cells label:visible")
    expect(shown).to_have_count(6)
    expect(shown.first).to_have_text("income")
    assert page.get_by_label("baths").input_value() == "2.5"
    page.get_by_text("9 columns that matter less").press("Enter")
    expect(shown).to_have_count(15)
    assert not re.search(r"\.\d{10}", page.locator("main").inner_text())
    assert float(page.locator("#threshold").input_value()) == float(f"{wide['threshold']:.3g}")
    assert run_curl(page)["threshold"] == wide["threshold"]
    expect(page.locator("#key-hint")).to_contain_text("export THETA_API_KEY=")
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_numbers_are_taken_as_typed_and_outlast_an_enlarged_plot(page, wide):
    visit_model(page, "wide")
    page.get_by_label("income").fill("1,234")
    expect(page.locator("#answer [role=alert]")).to_contain_text("could mean 1234 or 1.234")
    page.get_by_label("income").fill("1,000 ")
    page.get_by_label("baths").fill("0,01")
    page.locator("#threshold").fill("0,3")
    asked = re.compile(r'"baths":0.01,"income":1000}],"threshold":0.3\b')
    expect(page.locator("#curl")).to_contain_text(asked)
    page.locator("#effects a").first.click()
    page.wait_for_url("**/importance.svg")
    page.go_back()
    expect(page.get_by_label("income")).to_have_value("1,000 ")
    expect(page.locator("#slider")).to_have_value("0.3")
    expect(page.locator("#curl")).to_contain_text(asked)


def test_the_figures_and_the_roc_follow_the_slider(page, api, wide):
    visit_model(page, "wide")
    page.locator("#slider").fill("0.9")
    rows = ok(api.get("/v1/models/wide/thresholds"))["thresholds"]
    [row] = (row for row in rows if row["threshold"] == 0.9)
    expect(tile(page, "Recall")).to_have_text(f"{row['recall']:.3f}")
    expect(tile(page, "Precision")).to_have_text(f"{row['precision']:.3f}")
    missed = page.locator("#confusion tbody tr").last.locator("td").nth(1)
    expect(missed).to_have_text(f"{row['false_negatives']:.0f}")
    roc = page.locator("#plot-roc").get_attribute("src")
    assert "threshold 0.9<" in page.request.get(roc).text()


def test_an_alias_keeps_its_threshold(page, api, wide):
    visit_model(page, "wide@live")
    expect(page.locator("#threshold")).to_have_value("0.2")
    expect(page.locator("#standing")).to_contain_text("at a threshold of 0.2.")
    expect(page.locator("#plot-roc")).to_have_attribute("src", re.compile("threshold=0.2$"))
    expect(page.locator("#curl")).to_contain_text("wide@live/predict")
    assert run_curl(page)["threshold"] == 0.2
    assert "threshold 0.2<" in api.get("/v1/models/wide@live/plots/roc.svg").text


def test_values_do_not_reach_the_columns_of_another_version(page, api):
    api.fit(name="moving")
    ok(api.put("/v1/models/moving/aliases/live", json={"version": 1}))
    visit_model(page, "moving@live")
    expect(page.locator(".outcome")).to_contain_text("too narrow to show")  # The fit is exact.
    api.fit("z,y\n1,3\n2,4\n3,7\n", name="moving")
    ok(api.put("/v1/models/moving/aliases/live", json={"version": 2}))
    page.locator("[name=cell-0]").fill("7")
    expect(page.locator("#answer [role=alert]")).to_contain_text("another version")


def test_an_unreachable_service_is_told_and_then_answers(page, wide):
    visit_model(page, "wide")
    page.context.set_offline(True)
    page.get_by_label("income").fill("2999")
    expect(page.get_by_text("The service cannot be reached")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#curl")).to_contain_text('"income":2999')


def test_trying_a_model_is_no_live_request(page, api):
    model = api.fit("x,y\n" + "".join(f"{n},{n % 7}\n" for n in range(50)))["id"]
    visit_model(page, model)
    api.predict(model, [{"x": 1}] * 40)
    assert until(lambda: ok(api.get(f"/v1/models/{model}/drift"))["rows"]) == 40


def test_every_term_can_be_reached(page, api):
    levels = terms.PAGE_ROWS + 20
    rows = "".join(f"s{n % levels:03},{n % 11}\n" for n in range(5 * levels))
    model = api.fit("shop,y\n" + rows, features=["shop"])
    visit_model(page, model["id"])
    names = page.locator("#coefficients td:first-child")
    expect(names).to_have_text(model["terms"][: terms.PAGE_ROWS])
    page.get_by_role("link", name="The rows after the first").click()
    expect(names).to_have_text(model["terms"][terms.PAGE_ROWS :])
    page.get_by_label("Terms that begin with").fill("shop=s517")
    page.keyboard.press("Enter")
    expect(names).to_have_text(["shop=s517"])
