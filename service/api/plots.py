"""/v1/models/{ref}/plots and /v1/jobs/{id}/plots"""

from typing import Any

from flask import Response
from marshmallow import Schema

from service.actions import plots
from service.api.routing import Routes, backend
from service.api.schemas import replies
from service.api.schemas.fields import Number, about, text
from service.errors import NotFoundError
from service.plots import KINDS, MIMETYPES, Choices, Format

routes = Routes(
    "plots", __name__, url_prefix="/v1", scope="write", description="Pictures, as SVG or PNG."
)

# An SVG opened by itself is a document, and this one has no business running anything.
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "Cache-Control": "no-store",
}
KIND, FORMAT = (
    {"in": "path", "name": name, "required": True, "schema": {"type": "string", "enum": [*values]}}
    for name, values in (("kind", KINDS), ("format", MIMETYPES))
)
PICTURE = {
    "200": {
        "description": "The picture.",
        "content": {mimetype: {"schema": replies.FILE} for mimetype in MIMETYPES.values()},
    }
}


class PlotQuery(Schema):
    x = text("The term (for a surface) or the column on the x axis. Default: a telling one.")
    y = text("The same for the y axis.")
    threshold = Number(metadata=about("For `boundary`, `fit`, `roc`. Default: the model's."))
    label = text("With three or more classes: the one that a surface or an effect is of.")


class ScoresPlotQuery(Schema):
    metric = text("One of a score's `metrics`. Default: `log_loss`, or `rmse` for values.")


@routes.get("/models/<ref>/plots/<kind>.<format>")
@routes.arguments(PlotQuery, location="query")
@routes.doc(parameters=[KIND, FORMAT], responses=PICTURE)
def plot_model(query: dict[str, Any], ref: str, kind: str, format: str) -> Response:
    """Draw a model. A plot that does not apply to it is a 404 that says why"""
    return model_picture(ref, kind, format, query)


@routes.get("/models/<ref>/plots/scores.<format>")
@routes.arguments(ScoresPlotQuery, location="query")
@routes.doc(parameters=[FORMAT], responses=PICTURE)
def plot_scores(query: dict[str, Any], ref: str, format: str) -> Response:
    """Draw a model's kept scores over time; for a bare name, a line for each version"""
    known = format_of(format)
    return picture(plots.of_scores(backend(), ref, query.get("metric"), known), known)


@routes.get("/jobs/<id>/plots/cost.<format>")
@routes.doc(parameters=[FORMAT], responses=PICTURE)
def plot_job(id: str, format: str) -> Response:
    """Draw the cost by iteration, while the job runs and after it has failed too"""
    return job_picture(id, format)


def model_picture(ref: str, kind: str, suffix: str, query: dict[str, Any]) -> Response:
    format = format_of(suffix)
    return picture(plots.of_model(backend(), ref, kind, format, Choices(**query)), format)


def job_picture(job_id: str, suffix: str) -> Response:
    format = format_of(suffix)
    return picture(plots.of_job(backend(), job_id, format), format)


def format_of(suffix: str) -> Format:
    if suffix not in MIMETYPES:
        raise NotFoundError("not_found", f"A plot ends in .svg or .png, not {'.' + suffix!r}.")
    return suffix


def picture(content: bytes, format: Format) -> Response:
    return Response(content, headers=HEADERS, mimetype=MIMETYPES[format])
