"""How far a model's inputs have moved from those that it was trained on."""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlencode

from flask import Response
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from service.actions import drift
from service.api import plots
from service.api.links import relative
from service.api.routing import Routes, backend, reply, timestamp
from service.api.schemas.drift import Drift, DriftPlotQuery, DriftQuery, DriftRequest
from service.errors import invalid_option

routes = Routes(
    "drift",
    __name__,
    url_prefix="/v1/models/<ref>",
    scope="write",
    description="Whether a model's inputs have moved.",
)


@routes.post("/drift")
@routes.arguments(DriftRequest)
@routes.response(200, Drift)
def check_dataset(body: dict[str, Any], ref: str) -> Response:
    """Hold a dataset against the rows that the model was trained on"""
    check = _check(ref, body)
    return _reply(check, {"dataset": check.dataset_id})


@routes.get("/drift")
@routes.arguments(DriftQuery, location="query")
@routes.response(200, Drift)
def check_requests(query: dict[str, Any], ref: str) -> Response:
    """Hold the rows that the model has predicted against those that it was trained on"""
    check = _check(ref, query)
    return _reply(check, {"since": timestamp(check.since)})


@routes.get("/plots/drift.<format>")
@routes.arguments(DriftPlotQuery, location="query")
@routes.doc(parameters=[plots.FORMAT], responses=plots.PICTURE)
def plot_drift(query: dict[str, Any], ref: str, format: str) -> Response:
    """Draw a column in training and now"""
    known = plots.format_of(format)
    return plots.picture(drift.plot(_check(ref, query).report, query.get("column"), known), known)


def _check(ref: str, given: Mapping[str, Any]) -> drift.Check:
    if "dataset" not in given:
        since = given["since"].timestamp() if "since" in given else None
        return drift.of_requests(backend(), ref, since)
    if "since" in given:
        raise invalid_option("The option since applies to live requests, not to a dataset.")
    return drift.of_dataset(backend(), ref, given["dataset"])


def _reply(check: drift.Check, source: Mapping[str, Any]) -> Response:
    report = check.report.to_json()
    for column in report["columns"]:
        query = urlencode({"column": column["column"], **source})
        column["plot"] = relative(f"/v1/models/{check.model_id}/plots/drift.svg?{query}")
    return reply({"model": check.model_id, **source, **report})


class DriftCollector(Collector):
    """Reads the verdicts that web processes on every host have stored."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        recent = "a model's requests of the last 24 hours"
        columns, rows = (
            GaugeMetricFamily(name, about, labels=["model"])
            for name, about in (
                ("theta_drifted_columns", f"Columns that have drifted in {recent}."),
                ("theta_drift_rows", f"Rows in {recent}."),
            )
        )
        for model, count, drifted in drift.verdicts(backend()):
            columns.add_metric([model], drifted)
            rows.add_metric([model], count)
        yield from (columns, rows)


# For /metrics. A sample that is about a model names it in its label `model`.
COLLECTORS: list[Collector] = [DriftCollector()]
