"""Versions, aliases, exports and scored files."""

from flask import Blueprint

routes = Blueprint("release", __name__)
