"""How far a model's inputs have moved from those that it was trained on."""

from prometheus_client.registry import Collector

from service.api.routing import Routes

routes = Routes("drift", __name__, description="Whether a model's inputs have moved.")
# For /metrics. A sample that is about a model names it in its label `model`.
COLLECTORS: list[Collector] = []
