import re

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from tests.running import ok, refusal

NO_KEY = {"headers": {"Authorization": None}}


@pytest.fixture(scope="module")
def document(api):
    return ok(api.get("/openapi.json", **NO_KEY))


def test_the_document_is_valid_openapi_3_1(document):
    validate(document)
    assert document["openapi"].startswith("3.1")
    assert document["paths"]["/healthz"]["get"]["security"] == []
    assert document["paths"]["/v1/keys"]["post"]["security"] == [{"key": ["admin"]}]


@pytest.mark.parametrize("targets", ["1.5 2 4 3 7 8", "0 0 1 0 1 1", "a b c a b c"])
def test_real_replies_fit_the_document(api, document, targets):
    table = "x,c,y\n" + "".join(
        f"{x},{'pq'[x % 2]},{y}\n" for x, y in enumerate(targets.split() * 5)
    )
    model = api.fit(table, name="documented", validation={"folds": 2})
    places = {"ref": model["id"], "name": "documented", "alias": "live", "id": model["job"]}
    asked = {"rows": [{"x": None, "c": "new"}], "explain": True, "keep": ["c"]}
    for method, route, body in [
        ("get", "/v1/datasets", None),
        ("get", "/v1/jobs", None),
        ("post", "/v1/jobs", {"dataset": model["dataset"], "target": "y"}),
        ("get", "/v1/jobs/{id}/history", None),
        ("get", "/v1/models", None),
        ("get", "/v1/models/{ref}", None),
        ("get", "/v1/models/{ref}/diagnosis", None),
        ("post", "/v1/models/{ref}/score", {"dataset": model["dataset"]}),
        ("get", "/v1/models/{ref}/summary", None),
        ("put", "/v1/models/{name}/aliases/{alias}", {"version": 1}),
        ("post", "/v1/models/{ref}/predict", asked),
        ("post", "/v1/keys", {"scope": "predict"}),
    ]:
        reply = api.call(method, route.format(**places), json=body)
        assert reply.ok, reply.text
        described = document["paths"][route][method]["responses"][str(reply.status_code)]
        schema = described["content"][reply.headers["Content-Type"]]["schema"]
        Draft202012Validator(document | schema).validate(reply.json())


def test_errors_are_described_as_problems(api, document):
    described = document["components"]["responses"]["DEFAULT_ERROR"]["content"]
    reply = api.put("/v1/jobs")
    refusal(reply, 405)
    assert "POST" in reply.headers["Allow"]
    schema = described["application/problem+json"]["schema"]
    Draft202012Validator(document | schema).validate(reply.json())


def test_the_reference_page_needs_nothing_from_elsewhere(api):
    page = api.get("/docs", allow_redirects=False, **NO_KEY).text
    assets = re.findall(r'(?:src|href)="(.*?)"', page)
    assert '"validatorUrl": null' in page
    assert assets
    assert all(asset.startswith("/docs/") and api.get(asset, **NO_KEY).ok for asset in assets)
