"""Whether the data directory can be used. A disk that is merely full can: reads go on."""

import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from service.errors import DataDirectoryError
from service.store.scratch import explained

PATIENCE_SECONDS = 2


class DiskProbe:
    """Looks on a thread of its own, one look at a time, so a disk that hangs holds no caller."""

    def __init__(self, directories: Callable[[], Sequence[Path]], sqlite_file: Path | None) -> None:
        self._directories, self._sqlite_file = directories, sqlite_file
        self._inode = _inode(sqlite_file)
        self._latest: tuple[Future[None], float] | None = None
        self._starting = threading.Lock()

    def check(self) -> None:
        with self._starting:
            if not self._latest or self._latest[0].done():
                outcome: Future[None] = Future()
                # A daemon, as an executor's thread is not: `theta check` must be able to exit.
                threading.Thread(target=self._run, args=[outcome], name="disk", daemon=True).start()
                self._latest = outcome, time.monotonic() + PATIENCE_SECONDS
            outcome, deadline = self._latest
        try:
            outcome.result(deadline - time.monotonic())
        except TimeoutError:
            raise DataDirectoryError.because(f"no answer in {PATIENCE_SECONDS} s") from None

    def _run(self, outcome: Future[None]) -> None:
        try:
            self._look()
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    def _look(self) -> None:
        # Open connections would go on writing to a file that no restart can find.
        inode = _inode(self._sqlite_file)
        if self._inode not in (None, inode):
            raise DataDirectoryError.because("the SQLite file was removed or replaced")
        self._inode = inode
        with suppress(OSError), explained():
            for directory in self._directories():
                with tempfile.TemporaryFile(dir=directory, buffering=0) as file:
                    file.write(b"\0")


def _inode(file: Path | None) -> int | None:
    with suppress(OSError):
        return file.stat().st_ino if file else None
    return None
