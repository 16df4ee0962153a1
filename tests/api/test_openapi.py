import json
import re

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from service.actions.backend import Backend
from service.api.app import create_app
from service.settings import Settings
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
        ("get", "/v1/models/{ref}/export", None),
        *[("get", "/v1/models/{ref}/thresholds", None)] * (model["threshold"] is not None),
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
    assert assets
    assert all(api.get(f"/{asset}", **NO_KEY).ok for asset in assets)


def operations(document):
    for path, item in document["paths"].items():
        for method in item.keys() - {"parameters"}:
            yield (
                method,
                path,
                item[method],
                [*item.get("parameters", ()), *item[method]["parameters"]],
            )


def test_every_route_lists_every_option_of_its_query(document, tmp_path):
    app, taken = create_app(Backend(Settings(data_dir=tmp_path))), {}
    for rule in app.url_map.iter_rules():
        if query := getattr(app.view_functions[rule.endpoint], "query", None):
            [method] = rule.methods - {"HEAD", "OPTIONS"}
            options = (query() if isinstance(query, type) else query).fields
            taken[method.lower(), re.sub(r"<(\w+)>", r"{\1}", rule.rule)] = set(options)
    listed = {
        (method, path): names
        for method, path, _, parameters in operations(document)
        if (names := {p["name"] for p in parameters if p["in"] == "query" and p["description"]})
    }
    assert listed == taken
    assert {"wait", "sheet", "types"} <= listed["post", "/v1/jobs"]
    assert "threshold" in listed["get", "/v1/models/{ref}/plots/{kind}.{format}"]


def test_a_prediction_takes_rows_or_a_dataset(document):
    body = document["paths"]["/v1/models/{ref}/predict"]["post"]["requestBody"]
    fits = Draft202012Validator(document | body["content"]["application/json"]["schema"]).is_valid
    assert fits({"rows": [{"x": 1}]})
    assert fits({"dataset": "march", "keep": ["id"]})
    assert not fits({"keep": ["id"]})


def test_headers_are_listed_beside_the_query(document):
    for path in ("/v1/datasets", "/v1/jobs", "/v1/models"):
        assert document["paths"][path]["post"]["parameters"][-1]["name"] == "Idempotency-Key"


def test_the_examples_work_together(api, document):
    """All but the deletions, and the routes that take an id in their path."""
    first = ["/v1/datasets", "/v1/jobs"]
    steps = [
        (method, path, operation, parameters)
        for method, path, operation, parameters in operations(document)
        if method != "delete" and "{id}" not in path
    ]
    steps.sort(key=lambda step: ([*first, step[1]].index(step[1]), step[0] == "get"))
    dataset = ""
    for method, path, operation, parameters in steps:
        given = {place: {} for place in ("path", "query")}
        for parameter in (each for each in parameters if "example" in each):
            given[parameter["in"]][parameter["name"]] = parameter["example"]
        content = operation.get("requestBody", {}).get("content", {})
        examples = [media["example"] for media in content.values() if "example" in media]
        assert bool(examples) == bool(content), path
        for example in examples or [""]:
            body = example if isinstance(example, str) else json.dumps(example)
            sent = {"params": given["query"], "data": body.replace("LAST_UPLOAD", dataset)}
            reply = api.call(method, path.format(**given["path"]), **sent)
            assert reply.ok, (path, reply.text)
            if (method, path) == ("post", "/v1/datasets"):
                dataset = reply.json()["id"]
    assert ok(api.get("/v1/models/docs-example"))["warnings"] == []
