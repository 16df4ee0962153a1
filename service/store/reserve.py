"""Space set aside beside a SQLite database. Deleting is a write too, and a full disk needs it."""

import os
from pathlib import Path

RESERVE_BYTES = 2**21


def refill(file: Path) -> None:
    """Takes the space only if as much again stays free."""
    if file.exists() and file.stat().st_size == RESERVE_BYTES:
        return
    disk = os.statvfs(file.parent)
    if disk.f_bavail * disk.f_frsize > 2 * RESERVE_BYTES:
        file.write_bytes(os.urandom(RESERVE_BYTES))  # Zeros might be compressed away.
