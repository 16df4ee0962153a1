from urllib.parse import urljoin

import pytest
import requests
from pytest import approx

from tests.running import ok, refusal


def slope(value):
    return f"x,y\n1,{value}\n2,{2 * value}\n4,{4 * value}\n"


def everywhere(service, ref):
    """Replies on new connections, so that every process is asked."""
    url = f"{service.url}/v1/models/{ref}/predict"
    return [requests.post(url, json=[{"x": 1}], headers=service.http.headers) for _ in range(8)]


def answers(service, ref):
    return [ok(reply)["predictions"][0] for reply in everywhere(service, ref)]


def test_a_version_number_is_never_used_twice(each_api):
    assert [each_api.fit(name="counted")["version"] for _ in range(2)] == [1, 2]
    assert each_api.delete("/v1/models/counted@2").ok
    assert ok(each_api.get("/v1/models/counted"))["version"] == 1
    assert each_api.delete("/v1/models/counted@1").ok
    assert each_api.fit(name="counted")["version"] == 3
    assert [m["version"] for m in ok(each_api.get("/v1/models?name=counted"))["items"]] == [3]


def test_no_process_gives_an_old_answer(each_api):
    for version in (1, 2, 3):
        each_api.job(each_api.upload(slope(version)), name="fresh", validation="none")
        assert answers(each_api, "fresh") == approx([version] * 8)
    for version in (1, 2, 1):
        ok(each_api.put("/v1/models/fresh/aliases/live", json={"version": version}))
        assert answers(each_api, "fresh@live") == approx([version] * 8)
    assert answers(each_api, "fresh@3") == approx([3] * 8)
    assert each_api.delete("/v1/models/fresh@3").ok
    assert {reply.status_code for reply in everywhere(each_api, "fresh@3")} == {404}
    assert answers(each_api, "fresh") == approx([2] * 8)


def test_an_alias_protects_its_model(each_api):
    model = each_api.fit(name="pinned")
    alias = ok(each_api.put("/v1/models/pinned/aliases/live", json={"version": 1}))
    assert ok(each_api.get("/v1/models/pinned/aliases"))["items"] == [alias]
    assert "live" in refusal(each_api.delete(f"/v1/models/{model['id']}"), 409)
    assert each_api.delete("/v1/models/pinned/aliases/live").ok
    assert each_api.delete(f"/v1/models/{model['id']}").ok


def test_an_alias_is_no_number_and_points_at_a_real_version(api):
    api.fit(name="aliased")
    assert "letter" in refusal(api.put("/v1/models/aliased/aliases/2", json={"version": 1}), 422)
    assert "@7" in refusal(api.put("/v1/models/aliased/aliases/live", json={"version": 7}), 404)


@pytest.mark.parametrize("ref", ["moving", "moving@live"])
def test_a_reference_that_can_move_cannot_be_deleted(api, ref):
    assert "name@version" in refusal(api.delete(f"/v1/models/{ref}"), 422)


@pytest.mark.parametrize("kind", ["models", "jobs", "datasets", "keys"])
def test_an_odd_reference_is_not_found(each_api, kind):
    for ref in ("a%00b", "a@", "a@" + "9" * 30, "'%20OR%201=1", "é", "a@²"):
        refusal(each_api.get(f"/v1/{kind}/{ref}"), 404)


def test_the_summary_is_json_or_a_table(api):
    path = f"/v1/models/{api.fit()['id']}/summary"
    table = api.get(path, headers={"Accept": "text/plain"})
    assert [term["term"] for term in ok(api.get(path))["terms"]] == ["intercept", "x"]
    assert table.headers["Content-Type"].startswith("text/plain")
    assert "intercept" in table.text


def test_a_summary_is_paged_and_narrowed(api):
    table = "x,z,y\n" + "".join(f"{row % 7},{row % 5},{'abc'[row % 3]}\n" for row in range(60))
    path = f"/v1/models/{api.fit(table)['id']}/summary"
    whole, first = ok(api.get(path)), ok(api.get(f"{path}?limit=4"))
    second = ok(api.get(urljoin(path, first["next"])))
    assert (first["terms"] + second["terms"], first["total_terms"]) == (whole["terms"], 6)
    assert whole["next"] is second["next"] is None
    assert ok(api.get(f"{path}?label=c&term=z"))["terms"] == whole["terms"][-1:]
    assert "one of 'b', 'c'" in refusal(api.get(f"{path}?label=a"), 422)
    assert "?offset=4" in api.get(f"{path}?limit=4", headers={"Accept": "text/plain"}).text
