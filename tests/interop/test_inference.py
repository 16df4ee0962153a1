"""The Open Inference Protocol, through the clients that people use for it."""

import gzip
import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tritonclient.http as triton
from jsonschema import Draft202012Validator
from pytest import approx
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.running import KEY, ok

HERE = Path(__file__).parent
ROWS = [{"size": 1.5, "plan": "pro"}, {"size": 7.0, "plan": "básico"}]
A = {"name": "a", "datatype": "FP64", "shape": [2, 1], "data": [1, 2]}
B = A | {"name": "b"}


@pytest.fixture
def client(service):
    with triton.InferenceServerClient(f"127.0.0.1:{service.port}") as client:
        yield client


def auth():
    """A new one each time, since tritonclient adds its own headers to it."""
    return {"headers": {"Authorization": f"Bearer {KEY}"}}


def tensor(name, values, dtype, binary=True):
    array = np.array(values, dtype).reshape(len(values), -1)
    made = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return made.set_data_from_numpy(array, binary_data=binary)


def customers(binary=True):
    kinds = {"plan": object, "size": float}
    return [tensor(name, [row[name] for row in ROWS], kind, binary) for name, kind in kinds.items()]


def error_of(response, status):
    assert (response.status_code, response.headers["Content-Type"]) == (status, "application/json")
    return response.json()["error"]


def test_triton_reads_health_and_metadata(client):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.get_server_metadata(**auth())["extensions"] == ["binary_tensor_data"]
    assert [client.is_model_ready("churn", v, **auth()) for v in ("", "1", "3")] == [1, 1, 0]
    assert client.get_model_metadata("churn", **auth()) == {
        "name": "churn",
        "versions": ["1", "2"],
        "platform": "theta",
        "inputs": [
            {"name": "size", "datatype": "FP64", "shape": [-1, 1]},
            {"name": "plan", "datatype": "BYTES", "shape": [-1, 1]},
        ],
        "outputs": [
            {"name": "predictions", "datatype": "BYTES", "shape": [-1]},
            {"name": "probabilities", "datatype": "FP64", "shape": [-1, 2]},
        ],
    }


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
@pytest.mark.parametrize("binary", [True, False])
def test_triton_gets_what_predict_gives(service, client, binary, compression):
    options = {"request_id": "r1", "request_compression_algorithm": compression, **auth()}
    result = client.infer("churn", customers(binary), parameters={"threshold": 0.01}, **options)
    expected = service.predict("churn", ROWS, threshold=0.01)
    assert list(map(bytes.decode, result.as_numpy("predictions"))) == expected["predictions"]
    assert result.as_numpy("probabilities").tolist() == expected["probabilities"]
    reply = result.get_response()
    assert (reply["id"], reply["model_version"]) == ("r1", "2")
    assert json.loads(reply["parameters"]["classes"]) == ["no", "yes"]


def test_a_version_or_an_alias_chooses_the_model(service, client):
    ok(service.put("/v1/models/churn/aliases/live", json={"version": 1}))
    expected = service.predict("churn@1", ROWS)["probabilities"]
    assert expected != service.predict("churn", ROWS)["probabilities"]
    for name, version in (("churn", "1"), ("churn", "live"), ("churn@live", "")):
        result = client.infer(name, customers(), version, **auth())
        assert result.as_numpy("probabilities").tolist() == expected


def test_each_output_comes_in_the_form_that_was_asked(client):
    asked = [triton.InferRequestedOutput("probabilities", binary_data=False)]
    [only] = client.infer("churn", customers(), outputs=asked, **auth()).get_response()["outputs"]
    assert len(only["data"]) == 4
    asked.append(triton.InferRequestedOutput("predictions"))
    result = client.infer("churn", customers(), outputs=asked, **auth())
    assert result.as_numpy("predictions").tolist() == [b"no", b"yes"]


@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
)
def test_numbers_may_have_any_width_and_come_as_one_matrix(service, client, dtype):
    result = client.infer("plane", [tensor("input-0", [[1, 2], [3, 4]], dtype)], **auth())
    expected = service.predict("plane", [{"a": 1, "b": 2}, {"a": 3, "b": 4}])
    assert result.as_numpy("predictions").tolist() == expected["predictions"]


def test_labels_keep_their_type_and_clusters_give_distances(service, client):
    ranks = client.infer("ranks", [tensor("a", [0, 9], float)], **auth()).as_numpy("predictions")
    assert (ranks.dtype, ranks.tolist()) == (np.int64, [1, 3])
    result = client.infer("groups", [tensor(name, [2], float) for name in "aby"], **auth())
    expected = service.predict("groups", [dict.fromkeys("aby", 2)])
    assert result.as_numpy("predictions").tolist() == expected["predictions"]
    assert result.as_numpy("distances").tolist() == expected["distances"]


@pytest.mark.parametrize("binary", [True, False])
def test_options_and_warnings_carry_over(service, client, binary):
    inputs = [tensor("a", [1, np.nan], float, binary), tensor("b", [2, 3], float, binary)]
    options = {"explain": True, "interval": 0.9}
    result = client.infer("plane", inputs, parameters=options, **auth())
    expected = service.predict("plane", [{"a": 1, "b": 2}, {"a": None, "b": 3}], **options)
    assert result.as_numpy("intervals").tolist() == expected["intervals"]
    total = result.as_numpy("baseline") + result.as_numpy("contributions").sum(axis=1)
    assert total == approx(expected["predictions"])
    assert json.loads(result.get_response()["parameters"]["warnings"]) == expected["warnings"]
    with pytest.raises(InferenceServerException, match="Row 1, column 'a': missing"):
        client.infer("plane", inputs, parameters={"strict": True}, **auth())


@pytest.mark.parametrize("name", ["treshold", "Threshold"])
def test_a_misspelt_parameter_is_refused(client, name):
    with pytest.raises(triton.InferenceServerException, match="Did you mean 'threshold'"):
        client.infer("churn", customers(), parameters={name: 0.9}, **auth())


def test_parameters_of_other_servers_are_passed_over(client):
    inputs = customers()
    others = {"timeout": 10**6, "priority": 2, "sequence_id": 7, "parameters": {"trace": "on"}}
    asked = [triton.InferRequestedOutput("predictions")]
    result = client.infer("churn", inputs, outputs=asked, **others, **auth())
    assert result.as_numpy("predictions").tolist() == [b"no", b"yes"]


@pytest.mark.parametrize("binary", [True, False])
def test_a_reply_of_many_slices_is_whole(service, client, binary):
    a, b = np.append(np.arange(99_999) % 3, np.nan), np.append(np.nan, np.ones(99_999))
    asked = [
        triton.InferRequestedOutput(n, binary) for n in ("contributions", "baseline", "predictions")
    ]
    inputs = [tensor("a", a, float), tensor("b", b, float)]
    result = client.infer("plane", inputs, outputs=asked, parameters={"explain": True}, **auth())
    total = result.as_numpy("baseline") + result.as_numpy("contributions").sum(axis=1)
    np.testing.assert_allclose(total, result.as_numpy("predictions"), atol=1e-9)
    warnings = json.loads(result.get_response()["parameters"]["warnings"])
    assert (len(total), [warning["rows"] for warning in warnings]) == (100_000, [[0], [99_999]])


def test_kserve_gets_what_predict_gives(service, require, tmp_path):
    uv, python = require(shutil.which("uv"), "uv"), tmp_path / "bin/python"
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, tmp_path], check=True)
    wanted = HERE / "kserve-requirements.txt"
    install = [uv, "pip", "install", "-q", "--no-deps", "--python", python, "-r", wanted]
    subprocess.run(
        install, cwd=tmp_path, check=True
    )  # Elsewhere, so that Theta's pins do not apply.
    command = [python, HERE / "kserve_client.py", service.url, KEY]
    printed = subprocess.check_output(command, env=os.environ | {"no_proxy": "*"}, timeout=120)
    found, expected = json.loads(printed), service.predict("churn", ROWS, threshold=0.25)
    assert (found["up"], found["ready"]) == ([True, True], [True, False])
    assert found["json"] == found["binary"] == {name: expected[name] for name in found["json"]}
    assert len(found["json"]) == 2
    assert "There is no model 'none'" in found["error"]


def sized(size, datatype="FP64"):
    parameters = {"binary_data_size": size}
    return {"name": "b", "datatype": datatype, "shape": [2], "parameters": parameters}


def post(service, body, raw=b""):
    header = json.dumps(body).encode()
    length = {"Inference-Header-Content-Length": str(len(header))}
    return service.post("/v2/models/plane/infer", data=header + raw, headers=length)


@pytest.mark.parametrize(
    ("second", "raw", "complaint"),
    [
        (B | {"name": "c"}, b"", "no column 'b'"),
        (A, b"", "'a' is repeated"),
        (B | {"data": [1]}, b"", "does not fit its shape"),
        (B | {"data": [[1, 2], []]}, b"", "does not fit its shape"),
        (B | {"shape": [1, 2]}, b"", "one column of shape [2, 1]"),
        (B | {"data": [1, "2"]}, b"", "not FP64"),
        (B | {"data": [1, float("inf")]}, b"", "'inf' at row 1"),
        (B | {"datatype": "FP128"}, b"", "inputs.1.datatype"),
        (B | sized(16), bytes(16), "either data or"),
        (B, b"x", "but 1 came"),
        (sized(16), bytes(8), "does not fit its shape"),
        (sized(9, "BYTES"), b"\xff\xff\xff\xff12345", "does not fit its shape"),
        (sized(10, "BYTES"), b"\1\0\0\0001\1\0\0\0\xff", "not UTF-8 at element 1"),
    ],
)
def test_a_bad_tensor_is_named(service, second, raw, complaint):
    assert complaint in error_of(post(service, {"inputs": [A, second]}, raw), 400)


def test_every_error_has_the_protocol_s_shape(service):
    path, body = "/v2/models/plane/infer", {"inputs": [A, B]}
    keyless = service.post(path, json=body, headers={"Authorization": None})
    assert "Bearer" in error_of(keyless, 401)
    assert keyless.headers["WWW-Authenticate"] == "Bearer"
    assert "Nothing is at" in error_of(service.get("/v2/repository/index"), 404)
    assert error_of(service.get(path), 405)
    assert "must be JSON" in error_of(service.post(path, data="[" * 100_000), 400)
    assert "parameters" in error_of(service.post(f"{path}?strict=true", json=body), 400)
    assert "'parameters.strict'" in error_of(
        post(service, body | {"parameters": {"strict": 1}}), 400
    )
    assert "no output 'p'" in error_of(post(service, body | {"outputs": [{"name": "p"}]}), 400)
    for length in ("x", "-1", "9999"):
        headers = {"Inference-Header-Content-Length": length}
        assert "number of bytes" in error_of(service.post(path, json=body, headers=headers), 400)


def test_a_request_past_a_limit_is_refused(service):
    assert "at most" in error_of(post(service, {"inputs": [A | {"shape": [2**31, 2**31]}]}), 413)
    assert "10,000 items" in error_of(post(service, {"inputs": [0] * 1_000_000}), 400)
    for data, status in ((gzip.compress(bytes(2**26), 1), 413), (gzip.compress(b"{}")[:-3], 400)):
        zipped = {"data": data, "headers": {"Content-Encoding": "gzip"}}
        assert error_of(service.post("/v2/models/plane/infer", **zipped), status)


def test_no_jumble_of_a_request_is_a_server_error(service):
    chance = random.Random(0)
    odd = [None, True, -1, 0, 10**400, 1e308, "", "\ud800", "BYTES", "BOOL", [], [0], [[]], {}]
    odd += [[0, 1], [10**400, 1], [None, None], ["\ud800", "x"], [[1], [2]], {"\ud800": 1}]
    for _ in range(300):
        body = {"inputs": [dict(A), dict(B)], "id": "1", "parameters": {}, "outputs": []}
        for holder in chance.choices([body, *body["inputs"]], k=2):
            holder[chance.choice([*holder, "parameters"])] = chance.choice(odd)
        assert post(service, body).status_code < 500, body


def test_replies_fit_the_openapi_document(service):
    document = ok(service.get("/openapi.json"))
    for method, route, body in [
        ("get", "/v2", None),
        ("get", "/v2/health/ready", None),
        ("get", "/v2/models/{name}/versions/{version}", None),
        ("get", "/v2/models/{name}/ready", None),
        ("post", "/v2/models/{name}/infer", {"inputs": [A, B]}),
        ("post", "/v2/models/{name}/versions/{version}/infer", {}),
        ("post", "/v1/models/{ref}/invocations", {"inputs": [[1, 2]]}),
        ("get", "/v1/models/{ref}/export", None),
    ]:
        reply = service.call(method, route.format(name="plane", ref="plane", version=1), json=body)
        operation = document["paths"][route][method]
        described = operation["responses"]["200" if reply.ok else "default"]
        schema = described["content"][reply.headers["Content-Type"]]["schema"]
        Draft202012Validator(document | schema).validate(reply.json())
        assert bool(operation["security"]) == ("health" not in route)
