"""Health checks that give an answer in time, even if what they check hangs."""

import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from service.errors import DataDirectoryError
from service.store.scratch import explained

TIMEOUT_SECONDS = 2


class Probe:
    """Runs a check on a thread of its own. Callers share the run that is under way."""

    def __init__(self, check: Callable[[], None]) -> None:
        self._check = check
        self._latest: tuple[Future[None], float] | None = None
        self._starting = threading.Lock()

    def run(self, seconds: float) -> None:
        """Raises what the check does, or TimeoutError once the run has lasted this long."""
        with self._starting:
            if not self._latest or self._latest[0].done():
                new: Future[None] = Future()
                # A daemon, as an executor's thread is not: `theta check` must be able to exit.
                threading.Thread(target=self._settle, args=[new], name="probe", daemon=True).start()
                self._latest = new, time.monotonic() + seconds
            outcome, deadline = self._latest
        outcome.result(deadline - time.monotonic())

    def _settle(self, outcome: Future[None]) -> None:
        try:
            outcome.set_result(self._check())
        except Exception as error:
            outcome.set_exception(error)


class DiskProbe:
    """Whether the data directory can be used. A disk that is merely full can: reads go on."""

    def __init__(self, directories: Callable[[], Sequence[Path]], sqlite_file: Path | None) -> None:
        self._directories, self._sqlite_file = directories, sqlite_file
        self._inode, self._probe = _inode(sqlite_file), Probe(self._look)

    def check(self) -> None:
        try:
            self._probe.run(TIMEOUT_SECONDS)
        except TimeoutError:
            raise DataDirectoryError.because(f"no answer in {TIMEOUT_SECONDS} s") from None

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
