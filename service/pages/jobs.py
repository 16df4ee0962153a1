"""Jobs, and watching one run."""

from flask import Blueprint
from werkzeug import Response

from service.actions import jobs
from service.api.plots import job_picture
from service.api.routing import backend
from service.pages.access import signed_in
from service.pages.rendering import paging, see, show
from service.store.records import LIVE_STATES

routes = Blueprint("jobs", __name__)


@routes.get("/jobs")
@signed_in("write")
def index() -> Response:
    return show("jobs", page=jobs.page(backend(), paging()))


@routes.get("/jobs/<id>")
@signed_in("write")
def detail(id: str) -> Response:
    job = jobs.get(backend(), id)
    return show("job", job=job, is_live=job.state in LIVE_STATES)


@routes.get("/jobs/<id>/plots/cost.<format>")
@signed_in("write")
def plot(id: str, format: str) -> Response:
    return job_picture(id, format)


@routes.post("/jobs/<id>/cancel")
@signed_in("write")
def cancel(id: str) -> Response:
    jobs.cancel(backend(), id)
    return see(f"/ui/jobs/{id}")


@routes.post("/jobs/<id>/delete")
@signed_in("write")
def delete(id: str) -> Response:
    jobs.delete(backend(), id)
    return see("/ui/jobs")
