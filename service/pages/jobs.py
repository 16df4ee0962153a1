"""Jobs, and watching one run."""

from flask import Blueprint
from werkzeug import Response

from service.actions import jobs, models, origins
from service.api.plots import job_picture
from service.api.routing import backend
from service.errors import ConflictError
from service.pages.access import signed_in
from service.pages.rendering import paging, see, show
from service.store.records import LIVE_STATES

routes = Blueprint("jobs", __name__)


@routes.get("/jobs")
@signed_in("write")
def index() -> Response:
    page = jobs.page(backend(), paging())
    return show("jobs", page=page, converged=jobs.convergence(backend(), page.items))


@routes.get("/jobs/<id>")
@signed_in("write")
def detail(id: str) -> Response:
    job = jobs.get(backend(), id)
    model = origins.if_there(models.get, backend(), job.model_id) if job.model_id else None
    return show(
        "job",
        job=job,
        is_live=job.state in LIVE_STATES,
        model=model,
        datasets=origins.remaining(backend(), job.dataset_ids),
    )


@routes.get("/jobs/<id>/plots/cost.<format>")
@signed_in("write")
def plot(id: str, format: str) -> Response:
    return job_picture(id, format)


@routes.post("/jobs/<id>/cancel")
@signed_in("write")
def cancel(id: str) -> Response:
    try:
        jobs.cancel(backend(), id)
    except ConflictError:
        return see(f"/ui/jobs/{id}", "The job had ended before it could be cancelled.")
    return see(f"/ui/jobs/{id}")


@routes.post("/jobs/<id>/delete")
@signed_in("write")
def delete(id: str) -> Response:
    jobs.delete(backend(), id)
    return see("/ui/jobs", "The job is deleted.")
