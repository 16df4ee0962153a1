"""Files that were uploaded through a page, kept for a while so that they can be read again.

Each has a directory: the file, who sent it, and a note for each attempt to read it. Every note is
written whole and renamed into place, so processes need no lock. Any of it may vanish at any time.
"""

import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import orjson

from service.store.records import ID, Document, new_id

KEPT_SECONDS = 24 * 3600
MAX_BYTES = 2 * 2**30
MAX_FILES = 200
# They are a convenience, and give way when the disk fills.
MIN_FREE_BYTES = 2**27

ABOUT, QUESTION = "about", "question"


@dataclass(frozen=True)
class KeptUpload:
    directory: Path
    filename: str | None

    @property
    def id(self) -> str:
        return self.directory.name

    @property
    def file(self) -> Path:
        return self.directory / "file"

    def note(self, name: str) -> Document | None:
        """`name` is QUESTION, or the id of a dataset that was made from the file."""
        return _read(self.directory / name)

    def write(self, name: str, note: Document) -> None:
        draft = self.directory / new_id("draft")
        draft.write_bytes(orjson.dumps(note))
        draft.rename(self.directory / name)

    def erase(self, name: str) -> None:
        (self.directory / name).unlink(missing_ok=True)

    def newest_dataset(self) -> str | None:
        with suppress(FileNotFoundError, ValueError):
            notes = self.directory.glob("dataset_*")
            standing = [note for note in notes if _stands(note)]
            return max(standing, key=lambda note: note.stat().st_mtime).name
        return None

    def renew(self) -> None:
        os.utime(self.directory)


class KeptUploads:
    def __init__(self, root: Path) -> None:
        self._root = root

    def keep(self, file: Path, owner: str, filename: str | None) -> KeptUpload | None:
        """Moves `file`. None if it is too large to keep."""
        if file.stat().st_size > MAX_BYTES:
            return None
        kept = KeptUpload(self._root / new_id("upload"), filename)
        self._root.mkdir(mode=0o700, exist_ok=True)
        kept.directory.mkdir(mode=0o700)
        kept.write(ABOUT, {"owner": owner, "filename": filename})
        shutil.move(file, kept.file)
        self.sweep()
        return kept if kept.file.exists() else None

    def find(self, id: str, owner: str) -> KeptUpload | None:
        """By its own id, or by that of a dataset that was made from it."""
        for directory in [self._root / id, *self._sources(id)] if ID.fullmatch(id) else ():
            about = _read(directory / ABOUT)
            if about and about["owner"] == owner and (directory / "file").exists():
                return KeptUpload(directory, about["filename"])
        return None

    def forget(self, dataset_id: str) -> None:
        """The file goes with the last dataset that was made from it."""
        for directory in self._sources(dataset_id):
            (directory / dataset_id).unlink(missing_ok=True)
            if not any(map(_stands, directory.glob("dataset_*"))):
                shutil.rmtree(directory, ignore_errors=True)

    def sweep(self) -> None:
        """Removes the expired, and then the least recently used until the rest fit."""
        found: list[tuple[float, int, Path]] = []
        for directory in self._root.glob("upload_*"):
            with suppress(FileNotFoundError):
                size = sum(part.stat().st_size for part in directory.iterdir())
                found.append((directory.stat().st_mtime, size, directory))
        total, count = sum(size for _, size, _ in found), len(found)
        for used_at, size, directory in sorted(found):
            fits = count <= MAX_FILES and total <= MAX_BYTES
            is_fresh = used_at > time.time() - KEPT_SECONDS
            if fits and is_fresh and shutil.disk_usage(self._root).free >= MIN_FREE_BYTES:
                return
            shutil.rmtree(directory, ignore_errors=True)
            total, count = total - size, count - 1

    def _sources(self, dataset_id: str) -> list[Path]:
        return [note.parent for note in self._root.glob(f"upload_*/{dataset_id}")]


def _stands(path: Path) -> bool:
    """Of a dataset's note."""
    return bool((note := _read(path)) and not note.get("replaced_by"))


def _read(path: Path) -> Document | None:
    """None for a note that is gone, or that a power cut left empty."""
    with suppress(FileNotFoundError, orjson.JSONDecodeError):
        return dict(orjson.loads(path.read_bytes()))
    return None
