"""From a ref to the loaded model that it means now."""

from contextlib import suppress
from functools import partial

from service.actions.backend import Backend
from service.actions.loading import load
from service.actions.serving import ServedModel
from service.actions.thresholds import at_threshold
from service.errors import NotFoundError
from service.store import models, reach

MAX_REFERENCES = 10_000


def serve(backend: Backend, ref: str) -> ServedModel:
    """Through an alias that has a threshold, the model has that one."""
    snapshot, loaded = backend.cache.get(), backend.cache.loaded
    if served := backend.cache.served(snapshot, ref, reach.names.get()):
        return served
    while not served:
        with backend.database.reading() as session:
            model_id, threshold = models.resolve(session, ref)
        # If it was deleted just now, a name may mean an earlier version.
        with suppress(NotFoundError):
            served = loaded.get(model_id, partial(load, backend, model_id))
    if threshold is not None:
        served = loaded.add_view(at_threshold(served, threshold), threshold)
    if len(snapshot.targets) >= MAX_REFERENCES:
        snapshot.targets.clear()
    snapshot.targets[ref] = model_id, threshold
    if backend.cache.get() is not snapshot:
        backend.cache.drop_deleted()
    return served
