"""Pressing Execute at /docs."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.running import KEY, ok

PREDICT = "/v1/models/{ref}/predict"


@pytest.fixture(params=["direct", "proxied"])
def reference(request, api, tab):
    url = api.url if request.param == "direct" else request.getfixturevalue("public_url")
    page = tab(url)
    page.goto(f"{url}/docs")
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".auth-container input").fill(KEY)
    page.locator(".auth-btn-wrapper .authorize").click()
    page.locator(".auth-btn-wrapper .btn-done").click()
    return page


def open_post(page, path):
    block = page.locator(".opblock-post", has=page.locator(f'[data-path="{path}"]'))
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    return block


def attach(block, content):
    block.get_by_label("Request content type").select_option("multipart/form-data")
    file = {"name": "example.csv", "mimeType": "text/csv", "buffer": content}
    block.locator("[data-property-name=file] input").set_input_files(file)


def execute(block):
    """Gives the reply, and the query that was sent."""
    with block.page.expect_response(re.compile("/v1/")) as awaited:
        block.get_by_role("button", name="Execute").click()
    reply = awaited.value
    assert reply.ok, reply.text()
    expect(block.locator(".live-responses-table")).to_contain_text(str(reply.status))
    return json.loads(reply.text()), reply.url.partition("?")[2]


def test_the_examples_upload_train_and_predict_as_they_stand(reference):
    dataset, query = execute(open_post(reference, "/v1/datasets"))
    assert (dataset["rows"], query) == (60, "")
    job, query = execute(open_post(reference, "/v1/jobs"))
    assert (job["state"], job["dataset"], query) == ("succeeded", dataset["id"], "wait=60")
    answer, query = execute(open_post(reference, PREDICT))
    assert (answer["model"], answer["predictions"], query) == (job["model"], ["yes", "no"], "")


def test_forms_send_a_file_and_only_the_fields_that_are_filled(reference, api):
    link = reference.get_by_role("link", name="example.csv").evaluate("link => link.href")
    table = reference.request.get(link).body()
    attach(block := open_post(reference, "/v1/datasets"), table)
    block.locator("[data-param-name=types] input").fill('{"tenure": "category"}')
    assert execute(block)[0]["columns"][0]["type"] == "category"

    attach(block := open_post(reference, "/v1/jobs"), table)
    job, _ = execute(block)
    assert (job["state"], job["options"]) == ("succeeded", {"target": "churned"})
    for name, value in {"l2": "0.5", "validation": '{"folds": 3}', "seed": "7"}.items():
        block.locator(f"[data-property-name={name}] :is(input, textarea)").fill(value)
    block.locator("[data-property-name=intercept] select").select_option("false")
    block.locator("[data-property-name=features]").get_by_role("button").click()
    block.locator("[data-property-name=features] input").fill("tenure")
    # Swagger UI takes in what is typed after a pause. The page's own timers fire in order.
    reference.evaluate("new Promise(resolve => setTimeout(resolve, 600))")
    job, _ = execute(block)
    filled = {"l2": 0.5, "validation": {"folds": 3}, "seed": 7, "intercept": False}
    assert job["options"] == {"target": "churned", "features": ["tenure"], **filled}

    attach(block := open_post(reference, PREDICT), table)
    expected = ok(api.post("/v1/models/docs-example/predict", data=table))
    assert execute(block) == (expected, "")
