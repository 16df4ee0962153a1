"""Prometheus counters. Web processes share them through files in PROMETHEUS_MULTIPROC_DIR."""

from functools import cache

from prometheus_client import Counter, Histogram

_REQUESTS = Histogram(
    "theta_request_seconds",
    "Time from a request's headers to the end of its reply.",
    ["method", "route", "status"],
    buckets=(0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60),
    registry=None,
)
_PREDICTIONS = Counter("theta_predictions", "Rows predicted.", ["model"], registry=None)


@cache
def requests(method: str, route: str, status: int) -> Histogram:
    return _REQUESTS.labels(method, route, status)


def predictions(model: str) -> Counter:
    return _PREDICTIONS.labels(model)
