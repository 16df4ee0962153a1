"""From a ref to the loaded model that it means now."""

from contextlib import suppress
from functools import partial

from service.actions.backend import Backend
from service.actions.loading import load
from service.actions.serving import ServedModel
from service.errors import NotFoundError
from service.store import models

MAX_REFERENCES = 10_000


def serve(backend: Backend, ref: str) -> ServedModel:
    snapshot, loaded = backend.cache.get(), backend.cache.loaded
    if served := loaded.peek(snapshot.model_ids.get(ref, "")):
        return served
    while not served:
        with backend.database.reading() as session:
            model_id = models.get(session, ref).id
        # If it was deleted just now, a name may mean an earlier version.
        with suppress(NotFoundError):
            served = loaded.get(model_id, partial(load, backend, model_id))
    if len(snapshot.model_ids) >= MAX_REFERENCES:
        snapshot.model_ids.clear()
    snapshot.model_ids[ref] = served.id
    if backend.cache.get() is not snapshot:
        backend.cache.drop_deleted()
    return served
