"""Scoring a table from a model's page, and exporting the model."""

import html
import io
import re
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from playwright.sync_api import expect

from service.actions import downloads, sweeping
from service.errors import NotFoundError
from tests.pages.month import as_file, customers, fits_a_phone, two_versions
from tests.running import ok


@pytest.fixture(scope="module")
def name(api):
    return two_versions(api)[0]


def downloaded(page, name="Download", role="link"):
    with page.expect_download() as download:
        page.get_by_role(role, name=name).first.click()
    return download.value


def as_table(source):
    return pd.read_csv(source, dtype=str, keep_default_na=False)


def send(visitor, ref, content, **fields):
    """Without script. Gives the page, and the address of its download."""
    path = f"/ui/models/{ref}/use"
    page = visitor.post(path, {"keep": "true", **fields}, files={"file": ("t", content)})
    link = re.search(r'href="[./]*(ui/[^"]+/scored/[^"]+)"', page.text)
    return page, link and "/" + html.unescape(link[1])


def scored(visitor, ref, content, **fields):
    page, link = send(visitor, ref, content, **fields)
    assert link, page.text
    return as_table(io.BytesIO(visitor.get(link).content))


def test_a_file_comes_back_with_its_columns_and_its_warnings_are_shown(page, api, name):
    table = customers(300, 0, fee=90).assign(note="=1+1", prediction="Zoë")
    table.loc[4, "plan"] = "gold"
    page.goto(f"/ui/models/{name}/use")
    page.get_by_label("Choose a file").set_input_files(as_file(table))
    page.get_by_label("Add reasons").check()
    page.get_by_label("Add 95% intervals").check()
    page.get_by_role("button", name="Score").click()
    expect(page.locator("#outcome")).to_contain_text("differ from those of training in 'fee'")
    expect(page.locator("#outcome")).to_contain_text("line 6 of the download")
    file = downloaded(page)
    found = as_table(file.path())
    assert file.suggested_filename == "march-scored.csv"
    assert file.path().read_bytes().startswith(b"\xef\xbb\xbfcustomer_id,tenure,fee,plan,churn,")
    assert list(found.customer_id) == list(table.customer_id)
    assert (found.note[0], found.earlier_prediction[0]) == ("'=1+1", "Zoë")
    assert list(found.prediction) == api.predict(name, table.to_dict("records"))["predictions"]
    assert {"contribution_fee", "interval_low"} <= set(found)
    assert fits_a_phone(page)


def test_a_refusal_is_in_plain_words_and_keeps_the_file(page, name):
    page.goto(f"/ui/models/{name}/use")
    page.get_by_label("Choose a file").set_input_files(as_file("fee,tenure,plan\n50,?,basic\n"))
    page.get_by_label("Threshold").fill("0,2")
    page.get_by_text("How the file is written").click()
    page.get_by_label("Lines to skip").fill("1")
    page.get_by_role("button", name="Score").click()
    expect(page.get_by_role("alert")).to_be_visible()
    assert not re.search(r"\?\w+=|/v1/", page.get_by_role("alert").inner_text())
    page.get_by_label("Lines to skip").fill("")
    page.get_by_label("Words that mean missing").fill("?")
    page.get_by_role("button", name="Score").click()
    expect(page.locator("#outcome")).to_contain_text("1 row scored")


def test_a_stored_dataset_is_scored_at_an_aliass_threshold(page, api, name):
    dataset = api.upload(customers(50, 3).to_csv(index=False))
    ok(api.put(f"/v1/models/{name}/aliases/eager", json={"version": 2, "threshold": 0}))
    page.goto(f"/ui/models/{name}@eager/use")
    page.get_by_label("Or a stored dataset").select_option(dataset)
    page.get_by_role("button", name="Score").click()
    found = as_table(downloaded(page, "scored.csv").path())
    assert (len(found), set(found.prediction), found.customer_id[0]) == (50, {"yes"}, "300000")


def saved(table, way):
    file = io.BytesIO()
    getattr(table, way)(file, index=False)
    return file.getvalue()


WAYS = {
    "excel": lambda table: saved(table, "to_excel"),
    "parquet": lambda table: saved(table, "to_parquet"),
    "json": lambda table: table.astype({"seen": str}).to_json(orient="records"),
    "semicolons": lambda table: table.to_csv(index=False, sep=";", decimal=","),
    "title and note": lambda table: (
        f"March\n\n{table.to_csv(index=False)}\nSource: billing,,,,,,\n"
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_format_keeps_its_columns(api, visit, name, way):
    table = customers(20).assign(seen=pd.Timestamp("2024-03-01"), region="NA")
    found = scored(visit(api), name, WAYS[way](table))
    assert found.seen.str.startswith("2024-03-01").all()
    assert list(found)[:8] == [*table, "prediction"]
    for column in ("customer_id", "tenure", "region"):
        assert list(found[column]) == list(table[column].astype(str))
    assert (
        list(found.prediction) == api.predict(name, customers(20).to_dict("records"))["predictions"]
    )


def test_a_predict_key_scores_its_own_file_and_nothing_else(api, visit, name):
    visitor = visit(api, ok(api.post("/v1/keys", json={"scope": "predict"}))["key"])
    text, dataset = customers(20).to_csv(index=False), api.upload()
    assert not re.search("dataset_|Export|Versions", visitor.get(f"/ui/models/{name}/use").text)
    assert visitor.get(f"/ui/models?ref={name}&file=true").url.endswith(f"{name}/use")
    assert len(scored(visitor, name, text)) == 20
    assert visitor.get(send(visit(api), name, text)[1]).status_code == 404
    fields = {"dataset": dataset}
    assert (
        visitor.post(f"/ui/models/{name}/use", fields, files={"file": ("", "")}).status_code == 403
    )


def test_exports(page, api, name):
    page.goto(f"/ui/models/{name}/use")
    for form in ("json", "onnx"):
        file = downloaded(page, f"Download as {form}")
        assert file.suggested_filename == f"{name}-2.{form}"
        assert (
            file.path().read_bytes() == api.get(f"/v1/models/{name}/export?format={form}").content
        )
    page.get_by_label("Table", exact=True).fill("customers")
    page.get_by_label("Database").select_option("sqlite")
    query, table = downloaded(page, "Download as SQL", "button").path().read_text(), customers(20)
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("customers", database)
        found = pd.read_sql(query, database)
    assert list(found.prediction) == api.predict(name, table.to_dict("records"))["predictions"]


def test_waiting_files_are_few_and_are_swept(backend, tmp_path, monkeypatch):
    def keep():
        (file := tmp_path / "file").write_bytes(b"rows")
        return downloads.keep(backend, "key", file)

    tokens = [keep() for _ in range(downloads.MAX_FILES_PER_KEY + 2)]
    with downloads.fetch(backend, "key", tokens[-1]) as file:
        assert file.read() == b"rows"
    monkeypatch.setattr(downloads, "KEPT_SECONDS", -1)
    overdue = keep()
    sweeping.sweep(backend)
    with pytest.raises(NotFoundError):
        downloads.fetch(backend, "key", overdue)
    assert len([*(tmp_path / "datasets").iterdir()]) == downloads.MAX_FILES_PER_KEY - 1
