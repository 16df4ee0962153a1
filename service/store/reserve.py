"""Space set aside beside a SQLite database. Deleting is a write too, and a full disk needs it."""

import os
from pathlib import Path

RESERVE_BYTES = 2**21


class Reserve:
    def __init__(self, file: Path) -> None:
        self._file = file

    def refill(self) -> None:
        """Takes its space only where it leaves as much again."""
        if self._file.exists() and self._file.stat().st_size == RESERVE_BYTES:
            return
        disk = os.statvfs(self._file.parent)
        if disk.f_bavail * disk.f_frsize > 2 * RESERVE_BYTES:
            self._file.write_bytes(os.urandom(RESERVE_BYTES))  # Zeros might be compressed away.

    def spend(self) -> None:
        self._file.unlink(missing_ok=True)
