"""Models that come from elsewhere."""

from service.actions import cache, models, retries
from service.actions.backend import Backend
from service.actions.retries import Ticket
from service.export import read_document
from service.store.records import ModelRecord


def import_model(
    backend: Backend, document: object, name: str | None, ticket: Ticket | None = None
) -> ModelRecord:
    def make() -> ModelRecord:
        record = models.draft(read_document(document), name)
        with backend.database.writing() as session:
            retries.stamp(session, ticket, record.id)
            models.add(session, record)
        return record

    record = retries.once(backend, ticket, ModelRecord, make)
    cache.outwait()
    return record
