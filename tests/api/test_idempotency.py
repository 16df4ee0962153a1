from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
import requests

from tests.running import LINE, ok, refusal


@pytest.fixture
def once():
    return {"Idempotency-Key": str(uuid4())}


def ids(service, kind):
    return {item["id"] for item in ok(service.get(f"/v1/{kind}?limit=1000"))["items"]}


def test_a_repeated_upload_gives_the_first_dataset(each_api, once):
    first, again = (each_api.post("/v1/datasets", files={"file": LINE}, headers=once) for _ in "12")
    assert (again.status_code, again.json()) == (201, first.json())
    assert again.headers["Location"] == first.headers["Location"]


def test_a_repeated_job_is_shown_as_it_stands_even_without_its_dataset(each_api, once):
    body = {"dataset": each_api.upload(), "target": "y"}
    first = ok(each_api.post("/v1/jobs?wait=60", json=body, headers=once))
    assert each_api.delete(f"/v1/datasets/{body['dataset']}").ok
    again = each_api.post("/v1/jobs", json=dict(reversed(body.items())), headers=once)
    assert (again.status_code, again.json()) == (200, first)


def test_a_repeated_import_makes_no_second_version(each_api, once):
    document = each_api.get(f"/v1/models/{each_api.fit()['id']}/export").content
    path = f"/v1/models?name=n{uuid4().hex}"
    first, again = (ok(each_api.post(path, data=document, headers=once)) for _ in "12")
    assert (again, again["version"]) == (first, 1)


def test_retries_that_race_make_one_job_one_dataset_and_one_file(each_api, once):
    shelf = each_api.home / "theta-data/datasets"
    before, files = ids(each_api, "datasets"), set(shelf.iterdir())
    form = {"files": {"file": LINE}, "data": {"target": "y"}}
    url, headers = f"{each_api.url}/v1/jobs?wait=60", {**each_api.http.headers, **once}
    with ThreadPoolExecutor(8) as pool:
        jobs = list(pool.map(lambda _: ok(requests.post(url, headers=headers, **form)), range(8)))
    assert jobs == [jobs[0]] * 8
    assert ids(each_api, "datasets") == before | {jobs[0]["dataset"]}
    assert set(shelf.iterdir()) - files == {shelf / jobs[0]["dataset"]}


def test_a_key_cannot_be_used_for_another_request(api, once):
    dataset = ok(api.post("/v1/datasets", data=LINE, headers=once))["id"]
    for path, body in [
        ("/v1/datasets", {"data": LINE + "5,11\n"}),
        ("/v1/datasets?columns=a,b", {"data": LINE}),
        ("/v1/jobs", {"json": {"dataset": dataset, "target": "y"}}),
    ]:
        assert dataset in refusal(api.post(path, headers=once, **body), 422)


def test_a_refused_request_does_not_use_up_its_key(each_api, once):
    body = {"dataset": each_api.upload(), "target": "nothing"}
    refusal(each_api.post("/v1/jobs", json=body, headers=once), 422)
    ok(each_api.post("/v1/jobs?wait=60", json=body | {"target": "y"}, headers=once))


def test_a_late_retry_does_not_bring_back_what_was_deleted(api, once):
    made = ok(api.post("/v1/datasets", data=LINE, headers=once))
    assert api.delete(f"/v1/datasets/{made['id']}").ok
    assert "deleted" in refusal(api.post("/v1/datasets", data=LINE, headers=once), 409)


def test_each_api_key_has_idempotency_keys_of_its_own(api, once):
    other = {"Authorization": f"Bearer {ok(api.post('/v1/keys', json={'scope': 'write'}))['key']}"}
    mine, theirs = (
        ok(api.post("/v1/datasets", data=LINE, headers=h)) for h in (once, once | other)
    )
    assert mine["id"] != theirs["id"]


@pytest.mark.parametrize("key", ["", "k" * 256], ids=len)
def test_a_key_of_a_wrong_length_is_refused(api, key):
    reply = api.post("/v1/datasets", data=LINE, headers={"Idempotency-Key": key})
    assert "Idempotency-Key" in refusal(reply, 422)
