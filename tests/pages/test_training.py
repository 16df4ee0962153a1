"""The training form."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.pages.training import choose, open_form, press_train, shown_job, trained
from tests.running import ok


def customers(seed=0, rows=150):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"customer_id": [f"C{seed}-{n:04}" for n in range(rows)]})
    table["age"], table["rank"] = random.normal(40, 9, rows).round(1), random.integers(1, 4, rows)
    table["plan"] = random.choice(["basic", "plus"], rows)
    table["firm"], table["w"] = random.integers(0, 20, rows), random.uniform(1, 2, rows).round(2)
    table["y"] = (table.age + 3 * table["rank"] + random.normal(0, 4, rows)).round(2)
    table["left"] = np.where(table.y + random.normal(0, 9, rows) > 46, "yes", "no")
    return table.to_csv(index=False)


@pytest.fixture(scope="module")
def dataset(api):
    return api.upload(customers())


def job_count(api):
    return len(ok(api.get("/v1/jobs?limit=1000"))["items"])


def test_an_identifier_is_unticked_until_ticked_and_a_type_can_change(page, api, dataset):
    open_form(page, dataset)
    box = page.get_by_role("checkbox", name="customer_id")
    expect(box).not_to_be_checked()
    expect(page.locator(".column").first).to_contain_text("looks like an identifier")
    box.check()
    page.get_by_role("checkbox", name="left").uncheck()
    page.get_by_label("Type of rank").select_option("category")
    choose(page, target="y", weights="w", validation="none")
    expect(page.get_by_role("checkbox", name="w", exact=True)).not_to_be_checked()
    job = trained(page, api)
    assert api.model(job)["features"] == ["customer_id", "age", "rank", "plan", "firm"]
    assert job["options"]["types"] == {"rank": "category"}


def test_an_error_points_at_its_field_and_numbers_are_read_as_typed(page, api, dataset):
    open_form(page, dataset)
    page.get_by_role("checkbox", name="firm").uncheck()
    choose(page, target="y", learning_rate="0,01", iterations="1,000", seed="5 ", degree="two")
    press_train(page)
    expect(page.get_by_label("Degree")).to_be_focused()
    choose(page, degree="", solver="auto")
    press_train(page)
    expect(page.get_by_label("Learning rate")).to_have_attribute("aria-invalid", "true")
    choose(page, solver="")
    expected = {"learning_rate": 0.01, "iterations": 1000, "seed": 5, "exclude": ["firm"]}
    assert trained(page, api)["options"] == {"target": "y", **expected}


def test_a_double_click_makes_one_job_and_back_has_every_answer(page, api, dataset):
    open_form(page, dataset)
    page.get_by_role("checkbox", name="firm").uncheck()
    choose(page, target="y", name="back", family="tweedie", power="1.2", l2="3")
    choose(page, validation="holdout", validation__holdout="0.3")
    before = job_count(api)
    page.get_by_role("button", name="Train", exact=True).dblclick()
    first = shown_job(page, api)
    assert job_count(api) == before + 1
    page.go_back()
    expect(page.get_by_label("Tweedie power")).to_be_visible()
    choose(page, seed="1")
    second = trained(page, api)
    assert (second["name"], second["options"]) == ("back", first["options"] | {"seed": 1})


def test_a_name_with_another_target_is_taken_over_only_when_asked(page, api, dataset):
    api.job(dataset, "left", name="taken", validation="none")
    open_form(page, dataset)
    choose(page, target="y", name="taken", validation="none")
    press_train(page)
    expect(page.locator("#question")).to_contain_text("predicts left")
    assert ok(api.get("/v1/models/taken"))["version"] == 1
    page.get_by_label("Take the name over").check()
    assert trained(page, api)["version"] == 2


@pytest.mark.parametrize(
    "options",
    [
        {
            "target": "left",
            "features": ["age", "plan", "firm"],
            "positive": "no",
            "threshold": {"costs": {"false_positive": 1, "false_negative": 1.125}},
            "validation": {"folds": 3, "group": "firm"},
            "errors": {"cluster": "firm"},
            "reference": {"plan": "plus"},
            "missing": "drop",
        },
        {
            "target": "y",
            "features": ["age"],
            "initial_theta": [1, 0.5],
            "solver": "sgd",
            "batch_size": 32,
            "iterations": 1000,
            "tolerance": 1e-3,
            "weights": "w",
            "validation": "none",
        },
        {
            "target": "y",
            "exclude": ["customer_id", "left"],
            "types": {"rank": "category"},
            "curves": ["age"],
            "monotone": {"age": "up", "w": "down"},
            "pairs": [["age", "plan"]],
            "validation": {"holdout": 0.25, "order": "age"},
        },
        {"task": "clustering", "clusters": 2, "standardize": False, "counts": "rank"},
    ],
)
def test_training_again_loses_no_option_even_when_the_job_is_deleted(page, api, dataset, options):
    job = api.job(dataset, **{"target": None, **options})
    assert job["state"] == "succeeded", job
    api.delete(f"/v1/jobs/{job['id']}")
    open_form(page, dataset, f"?model={job['model']}")
    assert trained(page, api)["options"] == options


def test_next_month_is_added_or_takes_the_place_of_deleted_data(page, api):
    march, april, may = (api.upload(customers(seed), name=f"month-{seed}") for seed in (3, 4, 5))
    first = api.job(march, l2=2, validation="none", name="monthly")
    open_form(page, march, f"?job={first['id']}")
    page.get_by_role("checkbox", name="month-4").check()
    second = trained(page, api)
    page.get_by_role("link", name="Change and train again").click()
    third = trained(page, api)
    assert second["datasets"] == third["datasets"] == [march, april]

    for each in (march, april):
        api.delete(f"/v1/datasets/{each}")
    api.delete(f"/v1/models/{third['model']}")
    page.reload()
    expect(page.locator("#status")).to_contain_text("Its model is deleted")
    expect(page.locator("#status :is([href*='datasets/'], [href*='models/'])")).to_have_count(0)
    page.get_by_role("link", name="Change and train again").click()
    page.get_by_role("link", name="month-5").click()
    last = trained(page, api)
    assert (last["datasets"], last["name"]) == ([may], "monthly")
    assert last["options"] == first["options"] | {"exclude": ["customer_id"]}


def test_a_column_that_next_month_lacks_is_pointed_at(page, api, dataset):
    job = api.job(dataset, features=["age", "rank"], validation="none")
    open_form(page, api.upload(customers().replace("rank", "zone")), f"?job={job['id']}")
    press_train(page)
    expect(page.get_by_role("checkbox", name="rank")).to_be_focused()
    page.keyboard.press("Space")
    assert trained(page, api)["options"]["features"] == ["age"]


def test_odd_names_stay_text_and_fit_a_phone(page, api):
    name = "<b>a\n" + "long" * 40
    table = pd.DataFrame({name: [1, 2, 4, 5, 3, 7], "*": [2, 4, 7, 9, 5, 15]}).to_csv(index=False)
    page.set_viewport_size({"width": 360, "height": 740})
    open_form(page, api.upload(table))
    page.get_by_label("Column to predict").select_option(label="*")
    choose(page, validation="none")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert trained(page, api)["options"] == {"target": "*", "validation": "none"}


def test_without_script_a_stray_answer_is_refused_and_not_ignored(api, visit, dataset):
    visitor, path = visit(api), f"/ui/datasets/{dataset}/train"
    answers = {"target": "left", "validation": "none", "threshold.recall": "0,9"}
    refused = visitor.post(path, answers)
    assert refused.status_code == 422
    assert "“Least recall” does not go with" in refused.text
    made = visitor.post(path, answers | {"threshold": "recall"})
    job = ok(api.get(f"/v1/jobs/{made.url.rpartition('/')[2]}?wait=600"))
    assert job["options"] == {"target": "left", "validation": "none", "threshold": {"recall": 0.9}}
