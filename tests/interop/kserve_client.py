"""Calls a service with KServe's client, and prints what came back: kserve_client.py URL KEY"""

import asyncio
import json
import sys

import httpx
import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig


def request(binary):
    inputs = [InferInput("size", [2, 1], "FP64"), InferInput("plan", [2, 1], "BYTES")]
    inputs[0].set_data_from_numpy(np.array([[1.5], [7.0]]), binary_data=binary)
    inputs[1].set_data_from_numpy(np.array([["pro"], ["básico"]], object), binary_data=binary)
    parameters = {"threshold": 0.25, "binary_data_output": binary}
    return InferRequest("churn", inputs, parameters=parameters)


async def main(url, key):
    headers = {"Authorization": f"Bearer {key}"}
    async with InferenceRESTClient(RESTConfig(protocol="v2")) as client:
        found = {"up": [await client.is_server_live(url), await client.is_server_ready(url)]}
        found["ready"] = [await client.is_model_ready(url, n, headers) for n in ("churn", "none")]
        for form, binary in (("json", False), ("binary", True)):
            reply = await client.infer(url, request(binary), "churn", dict(headers))
            found[form] = {output.name: output.as_numpy().tolist() for output in reply.outputs}
        try:
            await client.infer(url, request(False), "none", headers)
        except httpx.HTTPStatusError as error:
            found["error"] = str(error)
    print(json.dumps(found))


asyncio.run(main(*sys.argv[1:]))
