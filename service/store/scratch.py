"""Directories that last as long as their use, and the sweeping of those that a kill left.

A directory's user holds a lock on a file in it. The kernel frees the lock when that process ends,
however it ends, so a slow upload is never mistaken for a dead one.
"""

import fcntl
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from service.errors import DISK_FULL, DataDirectoryError, UnavailableError

log = logging.getLogger(__name__)

LOCK = ".lock"


class Scratch:
    def __init__(self, root: Path, prefix: str = "", parents: bool = False) -> None:
        """`parents` says whether the directory above `root` may be made again too."""
        self._root, self._prefix, self._parents = root, prefix, parents
        self.prepare()

    def prepare(self) -> Path:
        """The root, made again if it was removed."""
        if self._parents:
            self._root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._root.mkdir(mode=0o700, exist_ok=True)
        return self._root

    @contextmanager
    def __call__(self) -> Iterator[Path]:
        with ExitStack() as stack:
            with explained():
                made = tempfile.TemporaryDirectory(prefix=self._prefix, dir=self.prepare())
                directory = Path(stack.enter_context(made))
                stack.enter_context(_locked(directory))
            try:
                yield directory
            except Exception as cause:
                # Each reader has its own way to fail when a file vanishes under it.
                if os.path.lexists(directory / LOCK):
                    raise
                detail = "The scratch directory was removed while it was in use. Try again."
                raise UnavailableError("scratch_removed", detail) from cause

    def sweep(self, grace_seconds: float) -> None:
        """The grace covers the moments in which a directory is made or removed, unlocked."""
        for directory in self._root.glob(f"{self._prefix}*"):
            with suppress(BlockingIOError, FileNotFoundError, NotADirectoryError):
                found = directory.lstat()
                if found.st_uid == os.geteuid() and found.st_mtime < time.time() - grace_seconds:
                    with _locked(directory):  # Raises if it is in use.
                        shutil.rmtree(directory, ignore_errors=True)


@contextmanager
def explained() -> Iterator[None]:
    """Around work in the data directory alone. A disk that is merely full is left an OSError."""
    try:
        yield
    except OSError as cause:
        if cause.errno in DISK_FULL:
            raise
        log.warning("data directory unusable", extra={"fields": {"reason": str(cause)}})
        raise DataDirectoryError.because(cause.strerror or "unknown error") from cause


@contextmanager
def _locked(directory: Path) -> Iterator[None]:
    with (directory / LOCK).open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
