"""Web pages under /ui. Like the API, each parses a request, calls an action and renders."""

from service.pages import datasets, jobs, models, signing
from service.pages.site import routes

for _section in (signing, datasets, jobs, models):
    routes.register_blueprint(_section.routes, url_prefix="/ui")

__all__ = ["routes"]
