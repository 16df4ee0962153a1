"""Keys that are limited to some model names."""

import re
import secrets
from types import SimpleNamespace

import pytest
import requests

from service import pages
from service.actions.backend import Backend
from service.api.app import create_app
from service.settings import Settings
from tests.running import LINE, ok, refusal

ROW = [{"x": 1}]
NOBODY = "0" * 24


def holder(api, scope, *names):
    """A client like `api`, with a limited key."""
    client = object.__new__(type(api))
    client.url, client.http = api.url, requests.Session()
    client.key = ok(api.post("/v1/keys", json={"scope": scope, "models": names}))
    client.http.trust_env = False
    client.http.headers["Authorization"] = f"Bearer {client.key['key']}"
    return client


def form_token(client, path):
    return re.search(r'name="form_token" value="(\w+)"', client.get(path).text)[1]


def sign_in(client):
    form = {"key": client.key["key"], "form_token": form_token(client, "/ui/sign-in")}
    assert client.post("/ui/sign-in", data=form).url.endswith("/ui/models")
    return form_token(client, "/ui/models")


@pytest.fixture
def world(each_api):
    """A model of ours, and another's with an alias. Both are in the processes' caches."""
    ours, theirs = (f"{whose}{secrets.token_hex(4)}" for whose in ("ours", "theirs"))
    own, other, nameless = each_api.fit(name=ours), each_api.fit(name=theirs), each_api.fit()
    ok(each_api.put(f"/v1/models/{theirs}/aliases/live", json={"version": 1}))
    refs = [theirs, f"{theirs}@1", f"{theirs}@live", other["id"], nameless["id"]]
    for ref in [ours, *refs] * 3:
        path = f"/v1/models/{ref}/predict"
        ok(each_api.post(path, json=ROW, headers={"Connection": "close"}))
    return SimpleNamespace(api=each_api, ours=ours, theirs=theirs, own=own, other=other, refs=refs)


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    app = create_app(Backend(Settings(data_dir=tmp_path_factory.mktemp("routes"))), pages.routes)
    found = app.url_map.iter_rules()
    return [(verb, rule.rule) for rule in found for verb in rule.methods - {"OPTIONS", "HEAD"}]


def bodies(rule, dataset, ref):
    """What would be accepted, so that the request gets as far as looking its subject up."""
    if rule.endswith("<alias>"):
        return {"version": 1}
    if rule.endswith("/compare"):
        return {"dataset": dataset, "against": ref}
    if rule.endswith(("/score", "/drift")):
        return {"dataset": dataset}
    return {"name": "renamed"} if "/datasets/" in rule else {"rows": ROW}


@pytest.mark.parametrize("scope", ["predict", "write"])
def test_on_every_route_what_is_anothers_is_as_what_does_not_exist(world, rules, scope):
    client, other = holder(world.api, scope, world.ours), world.other
    token, dataset = sign_in(client), client.upload() if scope == "write" else other["dataset"]
    hidden = [world.theirs, other["id"], other["job"], other["dataset"]]

    def answer(verb, rule, subject):
        fixed = {"alias": "live", "version": "1", "kind": "cost", "format": "png"}
        path = re.sub(r"<(.*?)>", lambda part: fixed.get(part[1], subject), rule)
        sent = {"json": bodies(rule, dataset, world.ours)} if verb != "GET" else {}
        if rule.startswith("/ui/") and verb == "POST":
            sent = {"data": {"form_token": token}}
        reply = client.call(verb, path, allow_redirects=False, **sent)
        client.http.cookies.pop("theta_note", None)  # Or the next page would show it.
        text = re.sub(r'name="once" value="\w+"', "", reply.text).replace(subject, "…")
        return reply.status_code, text.replace(subject.split("@")[0], "…")

    for verb, rule in rules:
        if "<" not in rule and "/sign-" not in rule:
            _, text = answer(verb, rule, "unused")
            assert not [secret for secret in hidden if secret in text], (verb, rule)
        elif "<" in rule:
            is_model = "/models/" in rule
            for subject in world.refs if is_model else (other["job"], other["dataset"]):
                absent = re.sub(r"[0-9a-f]{24}", NOBODY, subject).replace("theirs", "absent")
                found = answer(verb, rule, subject)
                assert found == answer(verb, rule, absent), (verb, rule, subject)
                # A page leads on from deleting what is not there.
                leads_on = found[0] == 303 and rule.startswith("/ui/") and rule.endswith("/delete")
                assert leads_on or found[0] in (400, 403, 404, 422), (verb, rule, subject)
    for kind in ("job", "dataset"):
        ok(world.api.get(f"/v1/{kind}s/{other[kind]}"))
    ok(world.api.ask(f"{world.theirs}@live", ROW))


def test_the_shortcut_keeps_to_the_limit(world):
    client = holder(world.api, "predict", world.ours)
    for ref in world.refs * 3:
        client.predict(world.ours, ROW)
        client.predict(world.own["id"], ROW)
        refusal(client.ask(ref, ROW), 404)


def test_a_write_key_trains_and_imports_only_under_its_names(world):
    client = holder(world.api, "write", world.ours)
    dataset, document = client.upload(), client.get(f"/v1/models/{world.ours}/export").content
    for named in ({"name": world.theirs}, {"name": "unheard-of"}, {}):
        asked = {"target": "y", **named}
        assert world.ours in refusal(
            client.post("/v1/jobs", json=asked | {"dataset": dataset}), 403
        )
        refusal(client.post("/v1/jobs", data=asked, files={"file": LINE}), 403)
        refusal(client.post("/v1/models", params=named, data=document), 403)
    assert [each["id"] for each in ok(client.get("/v1/datasets"))["items"]] == [dataset]
    assert client.fit(name=world.ours)["version"] == 2
    assert ok(client.post(f"/v1/models?name={world.ours}", data=document))["version"] == 3
    ok(client.put(f"/v1/models/{world.ours}/aliases/live", json={"version": 3}))
    client.predict(f"{world.ours}@live", ROW)
    assert len(ok(client.get(f"/v1/models/{world.ours}/aliases/live/history"))["items"]) == 1
    for kind, count in (("models", 3), ("jobs", 2)):
        listed = ok(client.get(f"/v1/{kind}"))["items"]
        assert [each["name"] for each in listed] == [world.ours] * count
    assert ok(client.get(f"/v1/models?name={world.theirs}"))["items"] == []
    assert world.api.fit(name=world.theirs)["version"] == 2


def test_a_dataset_is_for_keys_with_all_the_names_of_its_uploader(each_api):
    dataset = holder(each_api, "write", "a", "b").upload()
    for names, status in (("ab", 200), ("abc", 200), ("a", 404), ("c", 404)):
        client = holder(each_api, "write", *names)
        assert client.get(f"/v1/datasets/{dataset}").status_code == status
    asked = {"name": "c", "target": "y", "dataset": dataset}
    refusal(client.post("/v1/jobs", json=asked), 404)
    asked |= {"dataset": client.upload(), "validation": {"dataset": dataset}}
    refusal(client.post("/v1/jobs", json=asked), 404)
    assert holder(each_api, "write", "a", "b").delete(f"/v1/datasets/{dataset}").ok


def test_others_jobs_still_fill_the_queue_and_hold_their_datasets(start):
    api = start("--no-worker", THETA_MAX_QUEUED_JOBS=1, THETA_WEB_PROCESSES=1)
    client = holder(api, "write", "ours")
    api.job(dataset := client.upload(), wait=0, name="theirs")
    refusal(client.post("/v1/jobs", json={"dataset": dataset, "target": "y", "name": "ours"}), 429)
    assert "theirs" not in refusal(client.delete(f"/v1/datasets/{dataset}"), 409)


def test_metrics_name_only_its_models(world):
    text = holder(world.api, "predict", world.ours, world.theirs[:-1]).get("/metrics").text
    samples = [line for line in text.splitlines() if not line.startswith("#")]
    assert samples
    assert all(f'model="{world.ours}' in sample for sample in samples)
    assert world.theirs in world.api.get("/metrics").text


def test_a_limit_is_checked_listed_and_cannot_be_widened(each_api):
    for models in ([], ["a@live"], [f"model_{NOBODY}"], "a", None):
        refusal(each_api.post("/v1/keys", json={"scope": "write", "models": models}), 422)
    assert "admin" in refusal(
        each_api.post("/v1/keys", json={"scope": "admin", "models": ["a"]}), 422
    )
    client = holder(each_api, "write", "b", "a", "b")
    assert ok(each_api.get("/v1/keys"))["items"][0]["models"] == ["a", "b"]
    refusal(client.post("/v1/keys", json={"scope": "predict"}), 403)


def test_the_shell_makes_and_lists_a_limited_key(api):
    made = api.run("keys", "create", "--scope", "write", "--model", "p", "--model", "q")
    headers = {"Authorization": f"Bearer {made.stdout.strip()}"}
    api.fit()
    assert ok(api.get("/v1/models", headers=headers))["items"] == []
    assert "models: p, q" in api.run("keys", "list").stdout


def test_like_reaches_no_other_model_and_no_closed_dataset(world):
    client = holder(world.api, "write", world.ours)
    dataset = client.upload()
    for ref in world.refs:
        asked = {"like": ref, "name": world.ours, "dataset": dataset}
        assert f"no model {ref!r}" in refusal(client.post("/v1/jobs", json=asked), 404)
    assert "Give a dataset" in refusal(client.post("/v1/jobs", json={"like": world.ours}), 422)
    both = {"like": world.ours, "dataset": [dataset, world.other["dataset"]]}
    refusal(client.post("/v1/jobs", json=both), 404)
    assert client.job(dataset, None, like=world.ours)["version"] == 2
    job = world.api.job(dataset, None, like=world.theirs, name=world.ours)
    listed = ok(client.get("/v1/jobs"))["items"]
    assert [each["like"] for each in listed] == [None, world.own["id"], None]
    assert world.other["id"] not in client.get(f"/v1/models/{job['model']}").text
    assert ok(world.api.get(f"/v1/jobs/{job['id']}"))["like"] == world.other["id"]


def test_the_name_of_anothers_dataset_opens_nothing(each_api):
    client, name = holder(each_api, "write", "ours"), f"table{secrets.token_hex(4)}"
    theirs, own = each_api.upload(name=name), client.upload()
    refusal(client.get(f"/v1/datasets/{name}/download"), 404)
    assert theirs not in refusal(client.post(f"/v1/datasets?name={name}", data=LINE), 409)
    renamed = client.call("PATCH", f"/v1/datasets/{own}", json={"name": name})
    assert theirs not in refusal(renamed, 409)
    assert ok(each_api.get(f"/v1/datasets/{name}"))["id"] == theirs
    assert client.get(f"/v1/datasets/{client.upload(name=f'{name}-2')}/download").ok


def test_against_reaches_no_other_model(world):
    client = holder(world.api, "write", world.ours)
    dataset, path = client.upload(), f"/v1/models/{world.ours}"
    for ref in world.refs:
        refused = client.post(f"{path}/compare", json={"against": ref, "dataset": dataset})
        assert f"no model {ref!r}" in refusal(refused, 404)
    ok(world.api.post(f"{path}/compare", json={"against": world.theirs, "dataset": dataset}))
    ok(client.post(f"{path}/score", json={"dataset": dataset}))
    scores = client.get(f"{path}/scores")
    assert ok(scores)["items"]
    assert world.other["id"] not in scores.text
