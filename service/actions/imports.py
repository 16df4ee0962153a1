"""Models that come from elsewhere."""

from service.actions import cache, models, retries
from service.actions.backend import Backend
from service.actions.retries import Ticket
from service.blocks import heap
from service.model import Model
from service.store.records import ModelRecord

SMALL_BYTES = 2**20


def make_room(backend: Backend, document_bytes: int) -> None:
    """Reading a document, and storing one, each take several copies of it."""
    backend.cache.loaded.make_room(3 * document_bytes)
    # It can take longer than a small import does. A size of 0 is one that is not known.
    if not 0 < document_bytes < SMALL_BYTES:
        heap.release_freed_memory()


def import_model(
    backend: Backend, model: Model, name: str | None, ticket: Ticket | None = None
) -> ModelRecord:
    characters = sum(len(text) for term in model.plan.terms for text in term.strings())
    make_room(backend, 4 * model.coefficients.nbytes + characters)

    def make() -> ModelRecord:
        record = models.draft(model, name)
        with backend.database.writing() as session:
            retries.stamp(session, ticket, record.id)
            models.add(session, record)
        return record

    record = retries.once(backend, ticket, ModelRecord, make)
    cache.wait_for_caches()
    return record
