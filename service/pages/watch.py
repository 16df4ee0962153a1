"""How a model does on later rows: scores, comparisons and drift."""

from flask import Blueprint

routes = Blueprint("watch", __name__)
