from playwright.sync_api import expect

from tests.evaluation.test_effects import bent
from tests.pages.test_browser import LOAD_IMAGES, open_model
from tests.pages.training import choose, open_form, press_train
from tests.running import ok


def test_a_shaped_model_is_trained_and_read_in_the_browser(page, api):
    open_form(page, api.upload(bent(600).to_csv(index=False)))
    choose(page, target="y", shape="auto")
    press_train(page)
    open_model(page)
    expect(page.locator("#shapes")).to_contain_text("curve(a)")
    expect(page.get_by_alt_text("The effect of b × g")).to_be_visible()
    expect(page.locator("#plot-surface")).to_have_count(0)
    page.evaluate(LOAD_IMAGES)


def test_a_page_has_the_tests_and_effects_come_in_pages(page, api):
    table = bent(300).assign(y=lambda rows: rows.y > 0).to_csv(index=False)
    model = api.fit(table, errors="robust")["id"]
    page.goto(f"/ui/models/{model}")
    expect(page.get_by_text("Standard errors are robust.")).to_be_visible()
    for name in ("joint-tests", "marginal-effects"):
        expect(page.locator(f"#{name} tbody tr").first).to_be_visible()
    first = ok(api.get(f"/v1/models/{model}/effects?limit=2"))
    assert (len(first["items"]), first["total_items"]) == (2, 3)
    assert first["next"].endswith("offset=2")
