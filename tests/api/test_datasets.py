import gzip
import random
from urllib.parse import urljoin

import pytest

from tests.running import LINE, ok, refusal


def test_a_dataset_is_stored_listed_and_deleted(each_api):
    created = each_api.post("/v1/datasets", data=LINE)
    dataset, path = ok(created), urljoin("/v1/datasets", created.headers["Location"])
    assert (created.status_code, dataset["rows"]) == (201, 4)
    assert ok(each_api.get(path)) == dataset == ok(each_api.get("/v1/datasets"))["items"][0]
    assert each_api.delete(path).status_code == 204
    assert dataset["id"] in refusal(each_api.get(path), 404)
    assert list(each_api.home.rglob(dataset["id"])) == []


def test_a_large_body_arrives_whole_however_it_is_sent(api):
    draw = random.Random(0)
    rows = [f"{draw.random()},{draw.random()}\r\n" for _ in range(80_000)]
    body = "".join(["x,y\r\n", *rows]).encode()
    pieces = (body[start : start + 70_001] for start in range(0, len(body), 70_001))
    ways = [{"data": body}, {"data": pieces}, {"files": {"file": body}}]
    first, *others = [ok(api.post("/v1/datasets", **way)) for way in ways]
    assert first["rows"] == 80_000
    assert [other["columns"] for other in others] == [first["columns"]] * 2


@pytest.mark.parametrize("types", ['{"b": "category"}', "größe:number,b:category"])
def test_reading_options_go_in_the_query_or_the_form(api, types):
    form = {"files": {"file": ("größe.csv", "1,3\n2,5\n")}, "data": {"types": types}}
    dataset = ok(api.post("/v1/datasets?columns=größe,b", **form))
    columns = [(column["name"], column["type"]) for column in dataset["columns"]]
    assert (dataset["filename"], columns) == ("größe.csv", [("größe", "number"), ("b", "category")])


@pytest.mark.parametrize(
    "files", [[("table", LINE)], [("file", LINE), ("file", LINE)]], ids=["none", "two"]
)
def test_a_form_needs_exactly_one_file(api, files):
    assert "'file'" in refusal(api.post("/v1/datasets", files=files), 422)


@pytest.mark.parametrize("boundary", ["; boundary=b", "; boundary=c", ""])
def test_a_malformed_form_is_refused(api, boundary):
    unclosed = f'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n{LINE}'
    headers = {"Content-Type": f"multipart/form-data{boundary}"}
    assert "form" in refusal(api.post("/v1/datasets", data=unclosed, headers=headers), 400)


def test_pages_hold_every_item_once_newest_first(each_api):
    made = [each_api.upload() for _ in range(5)]
    listed, url = [], f"{each_api.url}/v1/datasets?limit=2"
    while url:
        page = ok(each_api.http.get(url))
        listed += [item["id"] for item in page["items"]]
        url = page["next"] and urljoin(url, page["next"])
    assert listed[:5] == made[::-1]
    assert len(listed) == len(set(listed))


def test_the_size_limit_holds_however_the_body_is_sent(start):
    service = start("--no-worker", THETA_MAX_UPLOAD_BYTES=100_000)
    body = b"x,y\n" + b"1,2\n" * 26_000
    for data in (body, body * 100, iter([body] * 100), gzip.compress(body)):
        assert "100,000" in refusal(service.post("/v1/datasets", data=data), 413)
    assert ok(service.get("/v1/datasets"))["items"] == []
    assert list((service.home / "theta-data/scratch").iterdir()) == []
