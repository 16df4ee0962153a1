"""A file that is kept after its upload, and read again with other options.

A dataset never changes, so each reading makes a new one. It takes the place of the one that it
corrects, unless something has used that.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from service import lazy
from service.actions import datasets, sweeping
from service.actions.backend import Backend
from service.actions.retries import Ticket
from service.errors import NotFoundError
from service.store import datasets as stored
from service.store import leftovers, resources, usage
from service.store.records import DatasetRecord, Document
from service.store.uploads import QUESTION, KeptUpload
from service.table import ReadOptions

log = logging.getLogger(__name__)


class UploadGoneError(NotFoundError):
    @classmethod
    def now(cls) -> UploadGoneError:
        return cls("upload_gone", "The file is no longer kept here. Choose it again to go on.")


def keep(
    backend: Backend, file: Path, owner: str, filename: str | None, name: str, note: Document
) -> KeptUpload | None:
    """With its first note. An upload does not fail because its file cannot be kept."""
    try:
        if kept := backend.files.uploads.keep(file, owner, filename):
            kept.write(name, note)
    except OSError as error:
        log.warning("cannot keep an upload", extra={"fields": {"reason": str(error)}})
        return None
    return kept


def find(backend: Backend, id: str, owner: str) -> KeptUpload | None:
    return backend.files.uploads.find(id, owner)


def latest(kept: KeptUpload, dataset_id: str) -> str:
    """The dataset that now stands in this one's place."""
    while successor := (kept.note(dataset_id) or {}).get("replaced_by"):
        dataset_id = successor
    return dataset_id


def column_names(backend: Backend, kept: KeptUpload, options: Document) -> list[str]:
    with lazy.importing:
        from service.table import heading

    with _lent(backend, kept) as file, datasets.turn_to_read(file):
        return heading.column_names(file, ReadOptions(**options), backend.settings.max_upload_bytes)


def read_again(
    backend: Backend, kept: KeptUpload, note: Document, earlier: str | None, ticket: Ticket | None
) -> tuple[DatasetRecord, bool]:
    """The dataset that the note's `options` give, and whether `earlier` stays beside it."""
    with _lent(backend, kept) as file:
        options = ReadOptions(**note["options"])
        dataset = datasets.create(backend, file, options, kept.filename, ticket)
    with suppress(OSError):
        if not kept.note(dataset.id):
            kept.write(dataset.id, note)
        kept.erase(QUESTION)
    if earlier is None or (earlier := latest(kept, earlier)) == dataset.id:
        return dataset, False
    try:
        if not _replace(backend, earlier, dataset.id):
            return dataset, True
    except NotFoundError:
        return dataset, False
    with suppress(OSError):
        kept.write(earlier, (kept.note(earlier) or {}) | {"replaced_by": dataset.id})
    sweeping.discard(backend, earlier)
    return dataset, False


def _replace(backend: Backend, old_id: str, new_id: str) -> bool:
    """The name goes along. Another sheet is another table, so there a named one stays."""
    with backend.database.writing() as session:
        old, new = (
            resources.get(session, DatasetRecord, each, lock="update") for each in (old_id, new_id)
        )
        sheets = {each.description["reading"].get("sheet") for each in (old, new)}
        if (old.name and len(sheets) > 1) or usage.is_used(session, old_id):
            return False
        name = new.name or old.name
        resources.remove(session, old)
        leftovers.disown(session, old_id)
        stored.rename(session, new, name)
    return True


@contextmanager
def _lent(backend: Backend, kept: KeptUpload) -> Iterator[Path]:
    """The file as if it had just arrived, since readers work beside it."""
    try:
        kept.renew()
        with backend.files.scratch() as directory:
            (link := directory / "upload").symlink_to(kept.file.absolute())
            yield link
    except Exception as cause:
        if kept.file.exists():
            raise
        raise UploadGoneError.now() from cause
