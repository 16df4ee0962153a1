"""Versions, aliases, exports and scored files."""

from flask import Blueprint

from service.actions import catalogue
from service.api.routing import backend
from service.store.records import ModelRecord

routes = Blueprint("release", __name__)


@routes.app_template_global()
def ties_of(record: ModelRecord) -> catalogue.Ties:
    return catalogue.ties(backend(), record)
