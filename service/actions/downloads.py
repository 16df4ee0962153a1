"""A file that waits for the key that made it, beside the datasets so that any host can send it."""

import secrets
from hashlib import sha256
from pathlib import Path
from typing import IO

from service.actions import sweeping
from service.actions.backend import Backend
from service.errors import NotFoundError
from service.store import downloads, leftovers

KEPT_SECONDS = 3600
MAX_FILES_PER_KEY = 10


def keep(backend: Backend, key_id: str, file: Path) -> str:
    """Takes the file out of scratch, and gives the token that `fetch` asks for."""
    token, prefix = secrets.token_hex(16), _prefix(key_id)
    with backend.database.writing() as session:
        surplus = downloads.waiting(session, prefix)[MAX_FILES_PER_KEY - 1 :]
        leftovers.expect(session, prefix + token, KEPT_SECONDS)
    for name in surplus:
        sweeping.discard(backend, name)
    backend.files.put_back(prefix + token, file)
    return token


def fetch(backend: Backend, key_id: str, token: str) -> IO[bytes]:
    prefix = _prefix(key_id)
    with backend.database.reading() as session:
        is_waiting = prefix + token in downloads.waiting(session, prefix)
    try:
        if is_waiting:
            with backend.files.scratch() as directory:
                backend.files.copy(prefix + token, directory / "copy")
                return (directory / "copy").open("rb")
    except FileNotFoundError:
        pass
    detail = f"A scored file is kept for an hour, and only your latest {MAX_FILES_PER_KEY} are."
    raise NotFoundError("download_expired", f"{detail} This one is gone, so score it again.")


def _prefix(key_id: str) -> str:
    return f"download_{sha256(key_id.encode()).hexdigest()[:16]}_"
