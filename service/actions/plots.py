"""Plots of stored models and of jobs. A model keeps no rows, so they are read from its dataset."""

from dataclasses import replace

from service import plots
from service.actions import datasets, jobs, predictions, scores
from service.actions.backend import Backend
from service.errors import NotFoundError, ThetaError
from service.model.rows import Weighting
from service.plots import Choices, Format, Subject
from service.plots.catalogue import draw_scores
from service.plots.sample import take_sample
from service.store import models, resources
from service.store.records import JobRecord, ModelRecord
from service.store.resources import Paging
from service.training.options import Options

DELETED = "the dataset was deleted, or is closed to this key"
MAX_PLOTTED_SCORES = 1000


def subject(backend: Backend, ref: str) -> Subject:
    served = predictions.serve(backend, ref)
    with backend.database.reading() as session:
        record = models.get(session, served.id)
        history = resources.read(session, ModelRecord, record.id, ModelRecord.history)
    if not (history and record.dataset_id):
        return Subject(served.model)
    found = Subject(served.model, Options(**history["options"]), history["costs"], history["path"])
    try:
        table, description = datasets.learned_from(backend, record)
    except NotFoundError:
        return replace(found, absence=DELETED)
    names = (found.options.weights, found.options.counts)
    weighting = Weighting(*(name and description.find(name).name for name in names))
    return replace(found, table=table, weighting=weighting)


def sound_subject(backend: Backend, ref: str) -> Subject:
    """Without rows that cannot be read, so that a page shows no broken picture."""
    found = subject(backend, ref)
    try:
        if found.table:
            take_sample(found)
    except FileNotFoundError:
        return _without_rows(found, "is not on this host")
    except ThetaError as error:
        return _without_rows(found, f"cannot be used ({error.detail.rstrip('.')})")
    return found


def _without_rows(found: Subject, fault: str) -> Subject:
    assert found.table is not None
    return replace(found, table=None, absence=f"the file of {found.table.path.name} {fault}")


def of_model(backend: Backend, ref: str, kind: str, format: Format, choices: Choices) -> bytes:
    found = subject(backend, ref)
    try:
        return plots.draw(found, kind, format, choices)
    except FileNotFoundError:
        return plots.draw(_without_rows(found, "is not on this host"), kind, format, choices)


def of_scores(backend: Backend, ref: str, metric: str | None, format: Format) -> bytes:
    kept = [
        record.result | {"version": record.version, "created_at": record.created_at}
        for record in reversed(scores.page(backend, ref, Paging(MAX_PLOTTED_SCORES)).items)
    ]
    return draw_scores(kept, metric, format)


def of_job(backend: Backend, job_id: str, format: Format) -> bytes:
    remark = _remark(jobs.get(backend, job_id))
    return plots.draw_cost(jobs.history(backend, job_id), remark, format)


def _remark(job: JobRecord) -> str:
    state = "Diverged" if job.error and job.error["code"] == "diverged" else job.state.capitalize()
    rate = job.options.get("learning_rate")
    return f"{state} at a learning rate of {rate:g}" if rate else state
