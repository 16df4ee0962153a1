"""Counts with an exposure, from the training form to a prediction."""

import pytest
from playwright.sync_api import expect

from service.pages.wording import figure
from tests.claims import claims
from tests.pages.test_browser import LOAD_IMAGES, open_model, run_curl
from tests.pages.training import choose, open_form, press_train
from tests.running import ok


def test_a_family_is_chosen_shown_and_tried_with_its_exposure(page, api):
    open_form(page, api.upload(claims("tweedie").to_csv(index=False)))
    choose(page, target="y")
    expect(page.locator("[name=exposure]")).to_be_hidden()
    page.locator("[name=family]").select_option("tweedie")
    expect(page.locator("[name=trials]")).to_be_hidden()
    page.locator("[name=exposure]").select_option(label="years")
    choose(page, name="costs", power="1.3")
    press_train(page)
    open_model(page)
    model = ok(api.get("/v1/models/costs"))
    assert (model["exposure"], model["options"]["power"]) == ("years", 1.3)
    expect(page.locator(".heading")).to_contain_text("Tweedie regression of y per unit of years")
    tiles = ["Deviance explained", "Mean deviance", "Predicted total", "Actual total", "RMSE"]
    expect(page.locator(".tiles dt")).to_have_text(tiles)
    ratios = [term["rate_ratio"] for term in ok(api.get("/v1/models/costs/summary"))["terms"]]
    expect(page.locator("#coefficients td:nth-child(3)")).to_have_text(list(map(figure, ratios)))
    page.evaluate(LOAD_IMAGES)

    [yearly] = run_curl(page)["predictions"]
    page.locator("#trial").get_by_label("years").fill("3")
    expect(page.locator("output")).to_have_text(figure(3 * yearly, 4))
    assert run_curl(page)["predictions"] == pytest.approx([3 * yearly])
    page.locator("#trial").get_by_label("years").fill("0")
    expect(page.locator("output")).to_have_text("0")
    page.locator("#trial").get_by_label("years").fill("")
    expect(page.locator("#answer")).to_contain_text("the exposure 'years' is missing")


def test_successes_out_of_trials_predict_a_share(page, api):
    open_form(page, api.upload(claims("binomial").to_csv(index=False)))
    choose(page, target="y", family="binomial", trials="years")
    press_train(page)
    open_model(page)
    expect(page.locator(".outcome")).to_contain_text("y as a share of years")
    expect(page.locator("#coefficients")).to_contain_text("Odds ratio")
    expect(page.locator("#trial .cells input")).to_have_count(2)
