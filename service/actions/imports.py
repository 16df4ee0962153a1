"""Models that come from elsewhere, and what other systems need to know of ours."""

from service.actions import models
from service.actions.backend import Backend
from service.export import read_document
from service.store.records import ModelRecord
from service.store.resources import Paging

MOST_VERSIONS = 100


def import_model(backend: Backend, document: object, name: str | None) -> ModelRecord:
    record = models.draft(read_document(document), name)
    with backend.cache.changing() as session:
        models.add(session, record)
    return record


def versions(backend: Backend, name: str) -> list[int]:
    """The newest of a name's versions, in rising order."""
    records = models.page(backend, Paging(MOST_VERSIONS), name=name).items
    return sorted(record.version for record in records if record.version)
