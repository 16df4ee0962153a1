"""A backup is a directory with a SQLite file and the dataset files, whatever it was made from."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from service.actions.backend import Backend
from service.errors import SetupError, ThetaError
from service.store import copying, leftovers, schema
from service.store.database import SQLITE_FILE, Database
from service.store.files import sync
from service.store.records import new_id

DATASETS = "datasets"


def back_up(backend: Backend, destination: Path) -> None:
    """The service as of one moment. The destination appears only once it is whole."""
    if destination.exists():
        raise SetupError("backup_exists", f"{destination} exists. Name a new directory.")
    draft = destination.with_name(f"{destination.name}.{new_id('partial')}")
    draft.mkdir(mode=0o700, parents=True)
    try:
        _write(backend, draft)
        for path in (*draft.rglob("*"), draft):
            sync(path)
        draft.rename(destination)
        sync(destination.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write(backend: Backend, draft: Path) -> None:
    (draft / DATASETS).mkdir()
    with _files_held(backend), closing(Database(None, draft)) as copy:
        schema.upgrade(copy)
        with backend.database.snapshot() as source, copy.writing() as target:
            copying.replace_rows(source, target)
            dataset_ids = copying.dataset_ids(target)
        for dataset_id in dataset_ids:
            with _naming_the_absent(dataset_id):
                backend.files.copy(dataset_id, draft / DATASETS / dataset_id)


@contextmanager
def _files_held(backend: Backend) -> Iterator[None]:
    """Datasets may be deleted meanwhile, but their files stay until the block ends."""
    hold_id, lease, done = new_id("hold"), backend.settings.lease_seconds, threading.Event()

    def hold() -> None:
        with backend.database.writing() as session:
            leftovers.hold(session, hold_id, 4 * lease)

    def renew() -> None:
        while not done.wait(lease):
            with suppress(ThetaError):
                hold()

    hold()
    threading.Thread(target=renew, name="hold", daemon=True).start()
    try:
        yield
    finally:
        done.set()
        with suppress(ThetaError), backend.database.writing() as session:
            leftovers.release(session, hold_id)


def restore(backend: Backend, backup: Path) -> None:
    """Files first, then every row in one transaction: one that is cut short can be run again."""
    if not (backup / SQLITE_FILE).is_file():
        raise SetupError("not_a_backup", f"{backup} is no backup: it has no {SQLITE_FILE}.")
    with backend.database.reading() as session:
        _refuse_work(copying.holds_work(session))
    with _upgraded_copy(backend, backup) as copy, copy.snapshot() as source:
        for dataset_id in copying.dataset_ids(source):
            _restore_file(backend, backup, dataset_id)
        with backend.cache.changing() as target:
            _refuse_work(copying.holds_work(target))
            copying.replace_rows(source, target)


@contextmanager
def _upgraded_copy(backend: Backend, backup: Path) -> Iterator[Database]:
    with backend.files.scratch() as directory, closing(Database(None, directory)) as copy:
        shutil.copyfile(backup / SQLITE_FILE, directory / SQLITE_FILE)
        if not schema.is_sound(copy):
            raise SetupError("not_a_backup", f"{backup / SQLITE_FILE} is damaged.")
        schema.upgrade(copy)
        yield copy


def _restore_file(backend: Backend, backup: Path, dataset_id: str) -> None:
    with backend.database.writing() as session:
        leftovers.strike(session, dataset_id)  # Or an unfinished delete would take the new file.
    with backend.files.scratch() as directory, _naming_the_absent(dataset_id):
        table = shutil.copyfile(backup / DATASETS / dataset_id, directory / "table")
        backend.files.keep(dataset_id, table)


def _refuse_work(holds_work: bool) -> None:
    if holds_work:
        raise SetupError(
            "not_empty", "This database has datasets, jobs or models. Restore into a new one."
        )


@contextmanager
def _naming_the_absent(dataset_id: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise SetupError("file_missing", f"The file of {dataset_id} is missing.") from None
