"""From a stored document to a model that is ready to serve."""

from service.actions.backend import Backend
from service.actions.serving import ServedModel
from service.actions.watching import Watch
from service.blocks import heap
from service.model.document import from_document, parse
from service.model.packing import unpacked
from service.store import documents, models

# What a smaller document frees is not worth the time that handing it back takes.
SMALL_BYTES = 2**22


def load(backend: Backend, model_id: str) -> ServedModel:
    with backend.database.snapshot() as session:
        record = models.get(session, model_id)
        text = documents.read(session, record)
    backend.cache.loaded.make_room(size := len(text))
    document = parse(text)
    del text
    if size > SMALL_BYTES:
        heap.release_freed_memory()
    model = from_document(document, unpacked)
    watch = Watch(record.id, model, backend.recorder.enlist) if model.profile else None
    return ServedModel(record.id, record.name, record.version, model, watch)
