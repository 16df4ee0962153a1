"""Later rows for a model, stored so that it can be measured on them and trained again."""

from pathlib import Path

from service.actions import datasets, retries
from service.actions.backend import Backend
from service.actions.orders import Order
from service.actions.retries import Ticket
from service.actions.serving import ServedModel
from service.evaluation.scoring import Labelled
from service.store.records import DatasetRecord, Document
from service.training.inheritance import usual_columns


def store_rows(
    backend: Backend,
    served: ServedModel,
    upload: Path,
    reading: Document,
    filename: str | None,
    ticket: Ticket | None,
) -> DatasetRecord:
    """The file is read as the model's own was. One that the model cannot read is not stored."""
    model, usual = served.model, usual_columns(served.model, {})
    options = Order([], {}, None, usual=usual).reading(reading)

    def check(table: Labelled) -> None:
        table.description.check_readable(model.wanted)

    def make() -> DatasetRecord:
        storing = datasets.storing(backend, upload, options, filename, None, check, usual)
        with storing as (session, dataset):
            retries.stamp(session, ticket, dataset.id)
        return dataset

    return retries.once(backend, ticket, DatasetRecord, make)
