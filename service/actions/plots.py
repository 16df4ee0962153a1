"""Plots of stored models and of jobs. A model keeps no rows, so they are read from its dataset."""

from dataclasses import replace

from service import plots
from service.actions import datasets, jobs, predictions
from service.actions.backend import Backend
from service.errors import NotFoundError
from service.model import Options
from service.plots import Choices, Format, Subject
from service.store import models, resources
from service.store.records import JobRecord, ModelRecord

DELETED = "the dataset was deleted"
UNREACHABLE = "the dataset's file is not on this host"


def subject(backend: Backend, ref: str) -> Subject:
    served = predictions.serve(backend, ref)
    with backend.database.reading() as session:
        record = models.get(session, served.id)
        history = resources.read(session, ModelRecord, record.id, ModelRecord.history)
    if not (history and record.dataset_id):
        return Subject(served.model)
    found = Subject(served.model, Options(**history["options"]), history["costs"], history["path"])
    try:
        table, description = datasets.load(backend, record.dataset_id)
    except NotFoundError:
        return replace(found, absence=DELETED)
    weights = found.options.weights and description.find(found.options.weights).name
    return replace(found, table=table, options=replace(found.options, weights=weights))


def of_model(backend: Backend, ref: str, kind: str, format: Format, choices: Choices) -> bytes:
    found = subject(backend, ref)
    try:
        return plots.draw(found, kind, format, choices)
    except FileNotFoundError:
        return plots.draw(replace(found, table=None, absence=UNREACHABLE), kind, format, choices)


def of_job(backend: Backend, job_id: str, format: Format) -> bytes:
    remark = _remark(jobs.get(backend, job_id))
    return plots.draw_cost(jobs.history(backend, job_id), remark, format)


def _remark(job: JobRecord) -> str:
    state = "Diverged" if job.error and job.error["code"] == "diverged" else job.state.capitalize()
    rate = job.options.get("learning_rate")
    return f"{state} at a learning rate of {rate:g}" if rate else state
