"""A job's page, its advice, and the list of jobs."""

from playwright.sync_api import expect

from tests.evaluation.test_effects import bent
from tests.pages.training import choose, shown_job, trained


def take_advice(page, api, job, words):
    page.goto(f"/ui/jobs/{job['id']}")
    page.get_by_role("button", name=f"Train again with {words}").click()
    page.wait_for_url(lambda url: "/ui/jobs/" in url and job["id"] not in url)
    return shown_job(page, api)


def test_a_failed_job_shows_its_options_and_opens_them_filled_in(page, api):
    job = api.job(api.upload(), learning_rate=50, name="steep", validation="none")
    page.goto(f"/ui/jobs/{job['id']}")
    expect(page.locator("#options")).to_contain_text("Learning rate50")
    page.get_by_role("link", name="Change and train again").click()
    expect(page.get_by_label("Learning rate")).to_have_value("50")
    choose(page, learning_rate="0,5")
    again = trained(page, api)
    assert (again["name"], again["options"]) == ("steep", job["options"] | {"learning_rate": 0.5})


def test_the_suggested_rate_is_one_click(page, api):
    job = api.job(api.upload(), learning_rate=50, validation="none")
    again = take_advice(page, api, job, "learning rate")
    assert api.model(again)["converged"]
    assert f"{again['options']['learning_rate']:g}" in job["error"]["detail"]


def test_the_diagnosis_is_one_click(page, api):
    job = api.job(api.upload(bent(400).to_csv(index=False)), seed=3)
    again = take_advice(page, api, job, "curves and pairs")
    assert again["options"] == job["options"] | {"shape": "auto"}


def test_a_job_that_did_not_converge_says_so_and_the_list_finds_it(page, api):
    page.goto("/ui/jobs?q=hasty")
    expect(page.locator("#jobs")).to_contain_text("No job matches")
    api.job(api.upload(), learning_rate=0.001, iterations=2, name="hasty", validation="none")
    expect(page.locator("#jobs .tag")).to_have_text(["did not converge"])
    page.get_by_role("link", name="hasty").click()
    expect(page.locator("h1 .tag")).to_have_text("did not converge")
    expect(page.locator("#status .note")).to_contain_text("After 2 steps")


def test_a_running_job_shows_its_stage_and_that_the_service_is_away(page, api):
    job = api.endless_job()
    page.goto(f"/ui/jobs/{job['id']}")
    expect(page.locator("#stage")).to_have_text("Fitting")
    page.context.set_offline(True)
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    page.context.set_offline(False)
    api.post(f"/v1/jobs/{job['id']}/cancel")
    expect(page.locator("h1 .tag")).to_have_text("cancelled")
    page.locator("#cost[src*=cancelled]").wait_for()
