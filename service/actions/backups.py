"""A backup is a directory with a SQLite file and the dataset files, whatever it was made from."""

import shutil
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from service.actions.backend import Backend
from service.errors import DISK_FULL, SetupError, ThetaError, UnavailableError
from service.store import copying, digests, leftovers, schema
from service.store.database import SQLITE_FILE, Database
from service.store.files import sync
from service.store.records import new_id
from service.table import StoredTable
from service.table.stored.checked import DamagedFileError

DATASETS = "datasets"


def back_up(backend: Backend, destination: Path) -> None:
    """The service as of one moment. The destination appears only once it has all there is to save.

    If a dataset's file could not be saved, the error comes after that.
    """
    if destination.exists():
        raise SetupError("backup_exists", f"{destination} exists. Name a new directory.")
    draft = destination.with_name(f"{destination.name}.{new_id('partial')}")
    draft.mkdir(mode=0o700, parents=True)
    try:
        losses = _write(backend, draft)
        for path in (*draft.rglob("*"), draft):
            sync(path)
        draft.rename(destination)
        sync(destination.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    _raise_if_lost(losses, "backup_incomplete", f"The backup in {destination} has everything")


def _write(backend: Backend, draft: Path) -> list[str]:
    (draft / DATASETS).mkdir()
    losses: list[str] = []
    unchecked = [SQLITE_FILE]
    with _files_held(backend), closing(Database(None, draft)) as copy:
        schema.upgrade(copy)
        with backend.database.snapshot() as source, copy.writing() as target:
            copying.replace_rows(source, target)
            datasets = copying.dataset_rows(target)
        for dataset_id, rows in datasets.items():
            table = StoredTable(draft / DATASETS / dataset_id, rows)
            if loss := _copy_checked(partial(backend.files.copy, dataset_id), table):
                losses.append(loss)
            elif not table.has_checksums:
                unchecked.append(f"{DATASETS}/{dataset_id}")
    digests.write(draft, unchecked)
    return losses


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
    """Files first, then every row in one transaction: one that is cut short can be run again.

    If a dataset's file is missing or damaged, the error comes once all else is restored.
    """
    if not (backup / SQLITE_FILE).is_file():
        raise SetupError("not_a_backup", f"{backup} is no backup: it has no {SQLITE_FILE}.")
    with backend.database.reading() as session:
        _refuse_work(copying.holds_work(session))
    listed = digests.read(backup)
    with _upgraded_copy(backend, backup, listed) as copy, copy.snapshot() as source:
        losses = [
            loss
            for dataset_id, rows in copying.dataset_rows(source).items()
            if (loss := _restore_file(backend, backup, dataset_id, rows, listed))
        ]
        with backend.cache.changing() as target:
            _refuse_work(copying.holds_work(target))
            copying.replace_rows(source, target)
    _raise_if_lost(losses, "restore_incomplete", "Everything is restored")


@contextmanager
def _upgraded_copy(backend: Backend, backup: Path, listed: Mapping[str, str]) -> Iterator[Database]:
    with backend.files.scratch() as directory, closing(Database(None, directory)) as copy:
        file = shutil.copyfile(backup / SQLITE_FILE, directory / SQLITE_FILE)
        if listed and listed.get(SQLITE_FILE) != digests.of(file):
            raise SetupError(
                "not_a_backup",
                f"{backup / SQLITE_FILE} is damaged: it does not match {digests.FILE}. If it was "
                f"changed on purpose, delete {digests.FILE}.",
            )
        if not schema.is_sound(copy):
            raise SetupError("not_a_backup", f"{backup / SQLITE_FILE} is damaged.")
        schema.upgrade(copy)
        yield copy


def _restore_file(
    backend: Backend, backup: Path, dataset_id: str, rows: int, listed: Mapping[str, str]
) -> str | None:
    with backend.database.writing() as session:
        leftovers.remove(session, dataset_id)  # Or an unfinished delete would take the new file.
    with backend.files.scratch() as directory:
        name, table = f"{DATASETS}/{dataset_id}", StoredTable(directory / dataset_id, rows)
        loss = _copy_checked(partial(shutil.copyfile, backup / name), table, listed.get(name))
        if not loss:
            backend.files.put_back(dataset_id, table.path)
    return loss


def _copy_checked(
    copy_to: Callable[[Path], object], table: StoredTable, digest: str | None = None
) -> str | None:
    """Leaves a sound copy at the table's path, or else none and says why.

    An outage or a full disk is no loss of this one file, and ends the command.
    """
    try:
        copy_to(table.path)
        table.verify()
        if digest is None or digest == digests.of(table.path):
            return None
        reason = f"damaged: it does not match {digests.FILE}"
    except FileNotFoundError:
        reason = "missing"
    except DamagedFileError:
        reason = "damaged"
    except (OSError, ThetaError) as error:
        if isinstance(error, UnavailableError) or getattr(error, "errno", None) in DISK_FULL:
            raise
        reason = f"unreadable: {error}"
    table.path.unlink(missing_ok=True)
    return f"{table.path.name}: {reason}"


def _raise_if_lost(losses: list[str], code: str, done: str) -> None:
    if losses:
        advice = "Upload them again, and delete the old ones. Their models still predict."
        listing = "".join(f"  {loss}\n" for loss in losses)
        raise SetupError(code, f"{done} but the files of these datasets:\n{listing}{advice}")


def _refuse_work(holds_work: bool) -> None:
    if holds_work:
        raise SetupError(
            "not_empty", "This database has datasets, jobs or models. Restore into a new one."
        )
