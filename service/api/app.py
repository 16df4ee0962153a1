"""The Flask application."""

from flask import Blueprint, Flask

from service.actions.backend import Backend
from service.api import (
    access,
    aliases,
    cors,
    datasets,
    drift,
    evaluation,
    exports,
    invocations,
    jobs,
    keys,
    memory,
    models,
    open_inference,
    openapi,
    plots,
    predictions,
    problems,
    reference,
    routing,
    status,
)

# Every group of routes. Those made by `routing.Routes` are in the OpenAPI document too.
BLUEPRINTS = (
    datasets.routes,
    jobs.routes,
    models.routes,
    aliases.routes,
    evaluation.routes,
    drift.routes,
    plots.routes,
    predictions.routes,
    exports.routes,
    open_inference.routes,
    invocations.routes,
    keys.routes,
    status.routes,
    reference.routes,
)


def create_app(backend: Backend, *more: Blueprint) -> Flask:
    """`more` are routes from the layers above, such as the web pages."""
    app = Flask("service", static_folder=None)
    app.extensions["backend"] = backend
    app.url_map.merge_slashes = False
    app.before_request(routing.note_route)
    cors.register(app, backend.settings.cors_origins)
    app.before_request(access.guard)
    app.before_request(routing.refuse_stray_query)
    app.after_request(routing.forbid_sniffing)
    memory.register(app)
    openapi.register(app, (*BLUEPRINTS, *more))
    problems.register(app)
    return app
