"""/v1/jobs"""

from contextlib import suppress
from typing import Any

from flask import Response
from marshmallow import Schema
from werkzeug.datastructures import MultiDict

from service.actions import jobs
from service.actions.submitting import File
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
from service.api.schemas.derived import schema_of
from service.errors import InvalidInputError, UnavailableError
from service.notices import quoted
from service.store.records import LIVE_STATES, JobRecord
from service.store.resources import Paging
from service.training.options import Options

routes = Routes(
    "jobs", __name__, url_prefix="/v1/jobs", scope="write", description="Training runs."
)

JOB, FIELDS = requests.JobRequest(), requests.JobFields()
OPTIONS = schema_of(Options)()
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
        "datasets": job.dataset_ids,
        "like": job.like_model_id,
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
    given = _load(JOB, bodies.json_body())
    if not (given.get("dataset") or given.get("like")):
        raise InvalidInputError("invalid_option", "'dataset': Missing data for required field.")
    return jobs.submit(backend(), given, _vet, idempotency.ticket(given))


def _submit_file(query: dict[str, Any]) -> JobRecord:
    with bodies.upload(backend()) as upload:
        given = validation.combine(query, _load(FIELDS, _from_form(upload.fields)))
        ticket = idempotency.ticket(given, upload.path)
        # `types` is for the job as well as for the file.
        reading = {key: given.pop(key) for key in requests.READING & given.keys() - {"types"}}
        file = File(upload.path, reading, upload.filename, given.pop("dataset_name", None))
        return jobs.submit(backend(), given, _vet, ticket, file)


def _from_form(texts: MultiDict[str, str]) -> dict[str, Any]:
    """Only beside `like` is the text null no value. A column may be named so."""
    nulls = [key for key, each in texts.lists() if each == ["null"] and key != "like"]
    return validation.from_text(FIELDS, texts) | dict.fromkeys(nulls if "like" in texts else ())


def _load(schema: Schema, given: object) -> dict[str, Any]:
    """Beside `like`, null removes an option that would be inherited."""
    if not (isinstance(given, dict) and given.get("like")):
        return validation.load(schema, given)
    removed = {key: None for key, value in given.items() if value is None and key in schema.fields}
    return validation.load(schema, {k: v for k, v in given.items() if k not in removed}) | removed


def _vet(options: dict[str, Any]) -> dict[str, Any]:
    return validation.load(OPTIONS, options)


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
