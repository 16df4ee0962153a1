"""Health checks and metrics."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from flask import Response, g
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from service.actions import status
from service.api import drift
from service.api.access import needs, public
from service.api.routing import Routes, backend, reply
from service.api.schemas import replies

routes = Routes("status", __name__, description="For probes and monitoring.")


@routes.get("/healthz")
@public
@routes.response(200, replies.Status)
def check_health() -> Response:
    """Check that the process answers"""
    return reply({"status": "ok"})


@routes.get("/readyz")
@public
@routes.response(200, replies.Status)
def check_readiness() -> Response:
    """Check that the database and the data directory can be used too"""
    status.check_ready(backend())
    return reply({"status": "ready"})


@routes.get("/metrics")
@needs("predict")
@routes.response(200, replies.TEXT, content_type="text/plain")
def get_metrics() -> Response:
    """Get Prometheus metrics, summed over this server's processes"""
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    for collector in (QueueCollector(), *drift.COLLECTORS):
        registry.register(collector)
    shown = registry if g.key.models is None else OwnModels(registry, g.key.models)
    return Response(generate_latest(shown), content_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass
class OwnModels(Collector):
    """Only the samples that name one of these models: totals would tell of the others."""

    whole: Collector
    names: frozenset[str]

    def collect(self) -> Iterator[Metric]:
        for metric in self.whole.collect():
            own = Metric(metric.name, metric.documentation, metric.type, metric.unit)
            own.samples = [
                sample
                for sample in metric.samples
                if sample.labels.get("model", "").partition("@")[0] in self.names
            ]
            if own.samples:
                yield own


class QueueCollector(Collector):
    """Asks the database, which knows about the workers on every host."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        counts, durations = status.job_figures(backend())
        jobs = GaugeMetricFamily("theta_jobs", "Jobs that have not ended.", labels=["state"])
        for state, count in counts.items():
            jobs.add_metric([state], count)
        yield jobs
        yield _job_times(durations)


def _job_times(durations: list[tuple[float, float]]) -> GaugeMetricFamily:
    about = f"Time that the latest {status.RECENT_JOBS} jobs to succeed spent in each state."
    times = GaugeMetricFamily("theta_job_seconds", about, labels=["state", "percentile"])
    for state, seconds in zip(("queued", "running"), zip(*durations, strict=True), strict=False):
        for percentile in (50, 90, 100):
            times.add_metric([state, str(percentile)], float(np.percentile(seconds, percentile)))
    return times
