"""The job or model that another job starts from, and what of it is still there."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from service.actions import datasets, models, orders, resolving
from service.actions.backend import Backend
from service.errors import NotFoundError
from service.store import lineage
from service.store.records import DatasetRecord, Document, JobRecord, ModelRecord
from service.table import ColumnSpec, Description
from service.training import inheritance


@dataclass(frozen=True)
class Origin:
    options: Document
    name: str | None
    dataset_ids: Sequence[str]
    # The model whose classes and column types the next one keeps.
    like: str | None = None
    usual: Sequence[ColumnSpec] = ()
    # The changes that its diagnosis or its failure suggests.
    advice: Mapping[str, Any] | None = None

    def advised(self) -> Origin:
        advice = self.advice or {}
        return replace(self, options={**inheritance.inherited(self.options, advice), **advice})

    def options_for(self, table: Description) -> Document:
        return dict(inheritance.with_usual_types(self.options, self.usual, table))


def of_model(backend: Backend, ref: str) -> Origin:
    served = resolving.serve(backend, ref)
    record, model = models.get(backend, served.id), served.model
    ids = lineage.dataset_ids(record)
    if (options := orders.options_in_use(backend, served)) is None:
        return Origin(_evident_options(record), record.name, ids)
    better = (model.diagnosis or {}).get("better")
    advice = better["options"] if better else _better_rate(record.outline["warnings"])
    return Origin(
        options, record.name, ids, record.id, inheritance.usual_columns(model, {}), advice
    )


def of_job(backend: Backend, job: JobRecord) -> Origin:
    own = Origin(job.options, job.name, job.dataset_ids)
    if made := job.model_id and if_there(of_model, backend, job.model_id):
        return replace(own, like=made.like, usual=made.usual, advice=made.advice)
    like = job.like_model_id and if_there(models.get, backend, job.like_model_id)
    return replace(own, like=like.id if like else None, advice=_better_rate([job.error or {}]))


def remaining(backend: Backend, dataset_ids: Sequence[str]) -> list[DatasetRecord]:
    return [found for id in dataset_ids if (found := if_there(datasets.get, backend, id))]


def if_there[Found](
    get: Callable[[Backend, str], Found], backend: Backend, ref: str
) -> Found | None:
    with suppress(NotFoundError):
        return get(backend, ref)
    return None


def _evident_options(record: ModelRecord) -> Document:
    """An imported model may not record its options, but it shows the main ones."""
    outline = record.outline
    names = ["target", "features", "threshold", "exposure", "trials"]
    names += ["family"] if outline["task"] == "regression" else ["task"]
    names += ["degree"] if outline.get("degree", 1) > 1 else []
    return {name: outline[name] for name in names if outline.get(name) is not None}


def _better_rate(messages: Sequence[Mapping[str, Any]]) -> Document | None:
    for remedy in (each for message in messages for each in message.get("remedies", ())):
        if remedy["option"] == "learning_rate" and remedy["values"]:
            return {"learning_rate": remedy["values"][0]}
    return None
