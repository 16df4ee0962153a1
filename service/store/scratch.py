"""Directories that last as long as their use, and the sweeping of those that a kill left.

A directory's user holds a lock on a file in it. The kernel frees the lock when that process ends,
however it ends, so a slow upload is never mistaken for a dead one.
"""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LOCK = ".lock"


class Scratch:
    def __init__(self, root: Path, prefix: str = "") -> None:
        self._root, self._prefix = root, prefix
        root.mkdir(mode=0o700, exist_ok=True)

    @contextmanager
    def __call__(self) -> Iterator[Path]:
        made = tempfile.TemporaryDirectory(prefix=self._prefix, dir=self._root)
        with made as name, _locked(Path(name)):
            yield Path(name)

    def sweep(self, grace_seconds: float) -> None:
        """The grace covers the moments in which a directory is made or removed, unlocked."""
        for directory in self._root.glob(f"{self._prefix}*"):
            with suppress(BlockingIOError, FileNotFoundError, NotADirectoryError):
                found = directory.lstat()
                if found.st_uid == os.geteuid() and found.st_mtime < time.time() - grace_seconds:
                    _remove_unless_locked(directory)


def _remove_unless_locked(directory: Path) -> None:
    with _locked(directory):
        shutil.rmtree(directory, ignore_errors=True)


@contextmanager
def _locked(directory: Path) -> Iterator[None]:
    with (directory / LOCK).open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
