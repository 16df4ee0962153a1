"""Web pages under /ui. Like the API, each parses a request, calls an action and renders."""

from service.pages import advice, datasets, jobs, models, release, signing, training, watch
from service.pages.site import routes

for _section in (advice, signing, datasets, training, jobs, models, release, watch):
    routes.register_blueprint(_section.routes, url_prefix="/ui")

__all__ = ["routes"]
