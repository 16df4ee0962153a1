"""Removes what failed uploads and deletes leave behind. Any number of processes may, at once."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from service.actions import retries
from service.actions.backend import Backend
from service.errors import ThetaError, UnavailableError
from service.store import idempotency, leftovers

log = logging.getLogger(__name__)


def start(backend: Backend) -> None:
    threading.Thread(target=_keep_sweeping, args=[backend], name="sweeper", daemon=True).start()


def _keep_sweeping(backend: Backend) -> None:
    while True:
        sweep(backend)
        time.sleep(backend.settings.lease_seconds)


def sweep(backend: Backend) -> None:
    # Scratch first: it needs no database, and may make the room that the database needs.
    _try(backend.files.scratch.sweep, backend.settings.lease_seconds)
    _try(backend.files.uploads.sweep)
    _try(_remove_files, backend)
    _try(_expire_idempotency_records, backend)
    _try(backend.database.refill_reserve)
    _try(backend.cache.drop_deleted)  # Or an idle process would keep them.


def _try(chore: Callable[..., None], *arguments: object) -> None:
    try:
        chore(*arguments)
    except Exception:
        log.warning("cannot sweep", exc_info=True)


def _expire_idempotency_records(backend: Backend) -> None:
    with backend.database.writing() as session:
        idempotency.expire(session, retries.KEPT_SECONDS)


def discard(backend: Backend, dataset_id: str) -> None:
    """Removes a file now, unless a dataset owns it. What fails here, a later sweep does."""
    with suppress(ThetaError, OSError):
        _remove_files(backend, id=dataset_id)


def _remove_files(backend: Backend, **only: str) -> None:
    """Removes the unowned file with the `id` given, or else all that are overdue."""
    backend.database.freeing(leftovers.give_up, only.get("id"))
    with backend.database.reading() as session:
        unwanted = leftovers.removable(session, **only)
    for dataset_id in unwanted:
        try:
            backend.files.remove(dataset_id)
        except UnavailableError:
            raise  # The others would each wait for it in vain.
        except (ThetaError, OSError) as error:
            fields = {"dataset": dataset_id, "reason": str(error)}
            log.warning("cannot remove a file", extra={"fields": fields})
        else:
            backend.database.freeing(leftovers.remove, dataset_id)
