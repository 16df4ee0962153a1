"""Drift, scores and comparisons on a model's page."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from service.pages.wording import figure
from tests.pages.month import as_file, customers, fits_a_phone, two_versions
from tests.pages.training import trained
from tests.running import KEY, ok

RELEASED = Path(__file__).parents[1] / "releases" / "0.1.0" / "documents"


@pytest.fixture(scope="module")
def name(api):
    return two_versions(api)[0]


def check(page, ref, table):
    page.goto(f"/ui/models/{ref}/watch")
    page.get_by_label("Choose a file").set_input_files(as_file(table))
    page.get_by_role("button", name="Check").dblclick()


def is_drawn(image):
    image.scroll_into_view_if_needed()
    return image.evaluate("image => image.decode().then(() => image.naturalWidth > 0)")


def test_live_requests_show_their_drift(page, api, name):
    page.goto(f"/ui/models/{name}/watch")
    expect(page.locator("#drift")).to_contain_text("predicted no rows")
    ok(api.post(f"/v1/models/{name}/predict", data=customers(300, 1, fee=80).to_csv(index=False)))
    while "no rows" in page.locator("#drift").inner_text():  # Another process may hold the counts.
        page.wait_for_timeout(300)
        page.reload()
    expect(page.locator("#drift .note")).to_contain_text("1 of 3 columns has drifted")
    expect(page.locator(".finding summary").first).to_contain_text("'fee' is")
    assert is_drawn(page.locator(".finding img").first)


def test_new_rows_are_measured_by_segment_compared_and_kept(page, api, name):
    check(page, name, customers(300, 2))
    page.wait_for_url("**/watch/dataset_*")
    dataset, path = page.url.rpartition("/")[2], f"/v1/models/{name}"
    assert len(ok(api.get(f"{path}/scores"))["items"]) == 1
    score = ok(api.post(f"{path}/score", json={"dataset": dataset, "by": "plan"}))
    expect(page.locator("#score .tiles")).to_contain_text(f"{score['metrics']['auc']:.3f}")
    expect(page.locator("#drift")).to_contain_text("No drift found")

    page.get_by_label("Measure each segment").select_option("plan")
    page.get_by_role("button", name="Show segments").click()
    plus = page.locator("#segments tr", has_text="plus")
    [segment] = (each for each in score["segments"] if each["value"] == "plus")
    expect(plus).to_contain_text(f"{segment['auc']:.3f}")

    page.get_by_label("Compare with").select_option(f"{name}@1")
    page.get_by_role("button", name="Compare").click()
    gap = ok(api.post(f"{path}/compare", json={"dataset": dataset, "against": f"{name}@1"}))
    sentence = page.locator("#comparison")
    expect(sentence).to_contain_text(f"{name} v2 is better than {name} v1")
    expect(sentence).to_contain_text(f"from {figure(-gap['ci_high'])} to {figure(-gap['ci_low'])}")
    expect(plus).to_be_visible()
    again = page.get_by_role("link", name="Train again").get_attribute("href")
    assert again.endswith(f"/datasets/{dataset}/train?model={score['model']}&add=1")
    assert fits_a_phone(page)

    assert api.delete(f"/v1/datasets/{dataset}").ok
    page.get_by_role("link", name="Watch").click()
    expect(page.locator("#scores tbody")).to_contain_text("A dataset that is gone")
    assert is_drawn(page.locator("#scores img"))
    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#scores")).to_contain_text("None yet")


def test_training_again_adds_the_checked_rows_to_the_earlier_ones(page, api):
    name, _, second = two_versions(api)
    check(page, name, customers(100, 6))
    page.wait_for_url("**/watch/dataset_*")
    checked = page.url.rpartition("/")[2]
    page.get_by_role("link", name="Train again").click()
    job = trained(page, api)
    assert (job["datasets"], job["version"]) == ([second["dataset"], checked], 3)


def test_rows_with_no_outcome_get_their_drift(page, name):
    check(page, name, customers(300, 4, fee=20).drop(columns="churn"))
    expect(page.locator("main")).to_contain_text("have no column churn")
    expect(page.locator(".finding summary").first).to_contain_text("fee Drifted")
    assert is_drawn(page.locator(".finding img").first)


def test_a_file_that_the_model_cannot_read_is_not_stored(page, api, name):
    before = ok(api.get("/v1/datasets?limit=1"))["items"]
    check(page, name, customers(30).drop(columns="fee"))
    expect(page.get_by_role("alert")).to_contain_text("no column 'fee'")
    assert ok(api.get("/v1/datasets?limit=1"))["items"] == before


def test_models_from_the_first_release_say_why_they_have_no_drift(api, visit):
    visitor, documents = visit(api), sorted(RELEASED.glob("*.json"))
    assert documents
    for document in documents:
        model = ok(api.post("/v1/models", json=json.loads(document.read_bytes())))["id"]
        assert "keeps no profile" in visitor.get(f"/ui/models/{model}/watch").text
        for path in ("", f"/{model}/versions", f"/{model}/use"):
            assert visitor.get(f"/ui/models{path}").ok


KINDS = {
    "values": {"target": "fee"},
    "counts": {"target": "tenure", "family": "poisson", "exposure": "fee"},
    "three classes": {"target": "region"},
    "clusters": {"target": None, "task": "clustering"},
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_is_used_and_watched(each_api, visit, kind):
    table = customers(120).assign(region=["north", "<b>south", "east"] * 40, seen="2024-03-01")
    text, visitor = table.to_csv(index=False), visit(each_api)
    model = each_api.fit(text, features=["plan", "churn"], **KINDS[kind])
    path, file = f"/ui/models/{model['id']}", {"file": ("later.csv", text)}
    fields = {"keep": "true", "dataset": model["dataset"]}
    used = visitor.post(f"{path}/use", fields, files={"file": ("", "")})
    checked = visitor.post(f"{path}/watch", files=file)
    compared = visitor.get(f"{path}/watch/{model['dataset']}?by=region&against={model['id']}")
    pages = [used, checked, compared, visitor.get(f"{path}/watch"), visitor.get("/ui/models")]
    assert [page.status_code for page in pages] == [200] * 5
    assert not any("<b>south" in page.text or "note bad" in page.text for page in pages)
    assert "120 rows scored" in used.text
    link = re.search(r"(/scored/\w+)", used.text)[1]
    first = visitor.get(path + link).text.splitlines()[1]
    assert first.startswith(text.splitlines()[1])
    assert "No drift found" in checked.text
    assert ("is clearly better" in compared.text) == (kind != "clusters")


def test_a_null_character_in_a_table_breaks_no_list(each_api, visit):
    rows = [{"x": n % 7, "kind": f"a\0{n % 2}", "y": f"b\0{n % 2}"} for n in range(60)]
    model, visitor = each_api.fit(json.dumps(rows)), visit(each_api)
    for path in ("", *(f"/{model['id']}/{tab}" for tab in ("versions", "use", "watch"))):
        assert visitor.get(f"/ui/models{path}").ok, path


def test_the_pages_work_under_a_path_prefix(tab, public_url, name):
    page = tab(public_url)
    page.goto(f"{public_url}/ui/models/{name}/versions")
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Make alias").press("Enter")
    page.get_by_role("group", name="@live").get_by_role("link").press("Enter")
    page.get_by_label("Choose a file").set_input_files(as_file(customers(30, 5)))
    page.get_by_role("button", name="Score").press("Enter")
    expect(page.locator("#outcome")).to_be_focused()
    page.keyboard.press("Tab")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert len(download.value.path().read_text().splitlines()) == 31
    page.get_by_role("link", name="Watch").press("Enter")
    page.wait_for_url("**/watch")
    page.get_by_label("Choose a file").set_input_files(as_file(customers(30, 5)))
    page.get_by_role("button", name="Check").press("Enter")
    page.wait_for_url(f"{public_url}/ui/models/{name}@live/watch/dataset_*")
