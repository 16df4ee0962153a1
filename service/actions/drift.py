"""A dataset, or a model's live requests, against the model's profile."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from service import lazy
from service.actions import datasets, predictions
from service.actions.backend import Backend
from service.actions.recording import RECENT_SECONDS
from service.actions.serving import ServedModel
from service.errors import NotFoundError, ThetaError, invalid_option
from service.evaluation.drift.counting import Counter
from service.evaluation.drift.report import Report
from service.evaluation.drift.tables import own_counts, tally_of
from service.notices import quoted
from service.plots import Format
from service.store import drift

FLUSH_WAIT_SECONDS = 1


class Check(NamedTuple):
    model_id: str
    report: Report
    # For live requests: where the counts begin.
    since: float | None = None
    dataset_id: str | None = None


def of_dataset(backend: Backend, ref: str, dataset_ref: str) -> Check:
    served = predictions.serve(backend, ref)
    counter, dataset_id = _counter(served), datasets.get(backend, dataset_ref).id
    with predictions.stored_rows(backend, dataset_id, served) as dataset:
        tally = tally_of(counter, dataset, own_counts(served.model, dataset))
    return Check(served.id, Report(counter, tally), dataset_id=dataset_id)


def of_requests(backend: Backend, ref: str, since: float | None) -> Check:
    served, now = predictions.serve(backend, ref), time.time()
    counter, first = _counter(served), drift.first_hour(since, now)
    if since is not None and since > now:
        first = drift.hour_of(since) + 1
    with suppress(ThetaError):  # A database that takes no writes can still be read.
        backend.recorder.flush(FLUSH_WAIT_SECONDS)
    with backend.database.snapshot() as session:
        tally = drift.total(session, served.id, first, counter.layout.size)
    begins = since if since is not None and since > now else first * drift.HOUR_SECONDS
    return Check(served.id, Report(counter, tally), begins)


def plot(report: Report, column: str | None, format: Format) -> bytes:
    """By default, of the drifted column with the largest effect."""
    if not report.rows:
        raise NotFoundError("no_requests", "The model has predicted no rows in that time.")
    findings = {each.column.name: each for each in (*report.drifted, *report.findings)}
    if column is not None and column not in findings:
        raise invalid_option(f"The model has no column {column!r}. It has {quoted(findings)}.")
    with lazy.importing:
        from service.plots.drift import draw

    shown: dict[str, Any] = report.describe(findings[column or next(iter(findings))])
    return draw(shown, report.rows).save(format)


def verdicts(backend: Backend) -> Sequence[tuple[str, int, int]]:
    with backend.database.reading() as session:
        return drift.verdicts(session, time.time() - RECENT_SECONDS)


def _counter(served: ServedModel) -> Counter:
    if served.watch is None:
        raise NotFoundError(
            "no_profile",
            "This model holds no profile of its training rows, as none from Theta 0.1.0 does, so "
            "drift cannot be measured. Train it again: a job with `like` takes its options.",
        )
    return served.watch.counter
