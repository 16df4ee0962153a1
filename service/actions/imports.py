"""Models that come from elsewhere."""

from service.actions import models
from service.actions.backend import Backend
from service.export import read_document
from service.store.records import ModelRecord


def import_model(backend: Backend, document: object, name: str | None) -> ModelRecord:
    record = models.draft(read_document(document), name)
    with backend.cache.changing() as session:
        models.add(session, record)
    return record
