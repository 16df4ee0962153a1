"""/v1/jobs"""

from contextlib import suppress
from typing import Any

from flask import Response

from service.actions import jobs
from service.api import bodies, idempotency, validation
from service.api.routing import (
    Routes,
    backend,
    is_abandoned,
    no_content,
    reply,
    reply_page,
    timestamp,
)
from service.api.schemas import replies, requests
from service.errors import InvalidInputError, UnavailableError
from service.notices import quoted
from service.store.records import LIVE_STATES, JobRecord
from service.store.resources import Paging
from service.table import ReadOptions

routes = Routes(
    "jobs", __name__, url_prefix="/v1/jobs", scope="write", description="Training runs."
)

JOB, FIELDS = requests.JobRequest(), requests.JobFields()
JSON_OR_FORM = {
    "application/json": {"schema": requests.JobRequest},
    "multipart/form-data": {"schema": requests.JobForm},
}


def render(job: JobRecord) -> dict[str, Any]:
    return {
        "id": job.id,
        "state": job.state,
        "progress": job.progress,
        "model": job.model_id,
        "name": job.name,
        "version": job.model_version,
        "error": job.error,
        "dataset": job.dataset_id,
        "options": job.options,
        "attempts": job.attempt,
        "created_at": timestamp(job.created_at),
        "started_at": timestamp(job.started_at),
        "finished_at": timestamp(job.finished_at),
    }


@routes.post("")
@routes.arguments(requests.SubmitQuery, location="query")
@routes.doc(
    requestBody={"required": True, "content": JSON_OR_FORM}, parameters=[idempotency.PARAMETER]
)
@routes.response(202, replies.Job, description="Queued or running.")
@routes.alt_response(200, schema=replies.Job, description="It ended within `wait`.")
def create_job(query: dict[str, Any]) -> Response:
    """Train a model, on a stored dataset or on a file sent with the options"""
    wait = query.pop("wait", 0)
    job = _submit_file(query) if bodies.is_form() else _submit_json(query)
    if wait:
        # The job is stored by now, and a 503 would make its sender submit it again.
        with suppress(UnavailableError):
            job = jobs.wait(backend(), job.id, wait, is_abandoned)
    return reply(render(job), 202 if job.state in LIVE_STATES else 200, f"/v1/jobs/{job.id}")


def _submit_json(reading: dict[str, Any]) -> JobRecord:
    if reading:
        raise InvalidInputError(
            "invalid_option", f"Only a job sent with a file takes {quoted(reading)} in its query."
        )
    options = validation.load(JOB, bodies.json_body())
    ticket = idempotency.ticket(options)
    dataset, name = options.pop("dataset"), options.pop("name", None)
    return jobs.submit(backend(), dataset, options, name, ticket)


def _submit_file(query: dict[str, Any]) -> JobRecord:
    with bodies.upload(backend()) as upload:
        given = validation.combine(query, validation.load_text(FIELDS, upload.fields))
        ticket = idempotency.ticket(given, upload.path)
        name = given.pop("name", None)
        # `types` is for both: read as numbers first, a column of codes would lose its zeros.
        reading = ReadOptions(**{key: given[key] for key in requests.READING & given.keys()})
        options = {
            key: given[key] for key in given if key == "types" or key not in requests.READING
        }
        return jobs.submit_file(
            backend(), upload.path, reading, upload.filename, options, name, ticket
        )


@routes.get("")
@routes.arguments(requests.JobsQuery, location="query")
@routes.response(200, replies.page_of(replies.Job))
def list_jobs(query: dict[str, Any]) -> Response:
    """List jobs, newest first"""
    only = {"state": query.pop("state")} if "state" in query else {}
    return reply_page(jobs.page(backend(), Paging(**query), **only), render)


@routes.get("/<id>")
@routes.arguments(requests.WaitQuery, location="query")
@routes.response(200, replies.Job)
def get_job(query: dict[str, Any], id: str) -> Response:
    """Get a job's state and progress, or wait for its end"""
    if wait := query.get("wait"):
        return reply(render(jobs.wait(backend(), id, wait, is_abandoned)))
    return reply(render(jobs.get(backend(), id)))


@routes.get("/<id>/history")
@routes.response(200, replies.History)
def get_history(id: str) -> Response:
    """Get the cost at each iteration, while the job runs and after it has ended"""
    return reply(jobs.history(backend(), id))


@routes.post("/<id>/cancel")
@routes.response(200, replies.Job)
def cancel_job(id: str) -> Response:
    """Stop a job"""
    return reply(render(jobs.cancel(backend(), id)))


@routes.delete("/<id>")
@routes.response(204)
def delete_job(id: str) -> Response:
    """Delete a job, stopping it if it runs. Its model stays"""
    jobs.delete(backend(), id)
    return no_content()
