"""Reads a stored table's bytes, wherever they are, and gives out none that is not checked.

A file is read and not mapped: a map turns a cut file or a failing disk into SIGBUS, and its bytes
can change after they were checked.
"""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import orjson
from xxhash import xxh3_64_intdigest

from service.errors import ConflictError, ThetaError
from service.table.chunk import Numbers, Words
from service.table.stored import footer
from service.table.stored.footer import CorruptionError, Footer, padded

# Most footers are shorter, and so take one read.
_TAIL_BYTES = 2**16

Span = tuple[int, int]


class MissingFileError(ThetaError, FileNotFoundError):
    status = 503


class UnreadableFileError(ThetaError):
    """Needs the operator, so a job fails."""

    status = 503


class DamagedFileError(ConflictError):
    """No retry would help, so it is no 503."""


class Storage(ABC):
    """A file's bytes. A read past its end comes back short."""

    # Parts share a read if they lie closer than this, until it is this long.
    least_gap: int
    longest_read: int

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def tail(self, length: int) -> bytes: ...

    @abstractmethod
    def ranges(self, spans: Sequence[Span]) -> list[bytes]: ...


class LocalFile(Storage):
    least_gap = 2**12
    longest_read = 2**20

    def size(self) -> int:
        return self.path.stat().st_size

    def tail(self, length: int) -> bytes:
        size = self.size()
        return self.ranges([(max(size - length, 0), size)])[0]

    def ranges(self, spans: Sequence[Span]) -> list[bytes]:
        with self.path.open("rb") as file:
            return [os.pread(file.fileno(), end - start, start) for start, end in spans]


class CheckedFile:
    def __init__(self, storage: Storage, rows: int | None) -> None:
        self._storage, self._rows, self._name = storage, rows, storage.path.name
        self._footer: Footer | None = None
        self._opening = threading.Lock()

    @property
    def footer(self) -> Footer:
        """Locked, so that the threads of a pass do not each fetch it."""
        with self._opening:
            self._footer = self._footer or self._read_footer()
            return self._footer

    def _read_footer(self) -> Footer:
        with self._named():
            tail = self._whole_tail()
            found = footer.decode(tail, self._name)
            if found["version"] > footer.VERSION:
                detail = f"A newer release stored {self._name}. Upgrade Theta."
                raise ThetaError("newer_format", detail)
            if found["version"] == 1:
                footer.check_length(found, self._storage.size() - footer.extent(tail))
            if self._rows not in (None, rows := sum(found["rows"])):
                raise CorruptionError(f"it has {rows:,} rows, and not {self._rows:,}")
        return found

    def cells(self, index: int, names: Sequence[str]) -> dict[str, Numbers | Words]:
        """Those columns of one chunk, as they are stored."""
        columns, rows = self.footer["columns"], self.footer["rows"][index]
        with self._named():
            if absent := [name for name in names if name not in columns]:
                raise CorruptionError(f"it has no column {absent[0]!r}")
            spans = {name: columns[name]["spans"][index] for name in names}
            parts = self._parts([(span[0], padded(span[1])) for span in spans.values()])
            return {
                name: _decoded(name, parts[span[0]], span, columns[name]["type"], rows)
                for name, span in spans.items()
            }

    def _whole_tail(self) -> bytes:
        tail = self._storage.tail(_TAIL_BYTES)
        extent = footer.extent(tail)
        if extent + footer.SEAL_BYTES <= len(tail) or len(tail) < _TAIL_BYTES:
            return tail
        # A damaged length could ask for gigabytes, so look first whether a footer begins there.
        start = self._storage.size() - extent
        opening = (start, start + len(footer.OPENING))
        if start < 0 or self._storage.ranges([opening]) != [footer.OPENING]:
            raise CorruptionError("its end is cut off or overwritten")
        return self._storage.tail(extent + footer.SEAL_BYTES)

    def _parts(self, spans: Sequence[Span]) -> dict[int, memoryview]:
        """Each by its start."""
        groups = _neighbours(spans, self._storage)
        found = self._storage.ranges([(group[0][0], group[-1][1]) for group in groups])
        return {
            start: memoryview(data)[start - group[0][0] : end - group[0][0]]
            for group, data in zip(groups, found, strict=True)
            for start, end in group
        }

    @contextmanager
    def _named(self) -> Iterator[None]:
        subject = f"The file of {self._name}"
        try:
            yield
        except CorruptionError as error:
            raise DamagedFileError(
                "dataset_damaged",
                f"{subject} is damaged: {error}. Copy it back from a backup, or upload the "
                "dataset again.",
            ) from None
        except FileNotFoundError:
            raise MissingFileError(
                "dataset_file_missing",
                f"{subject} cannot be found. Give every host the same THETA_STORAGE_URL or a "
                "shared THETA_DATA_DIR, or upload the dataset again.",
            ) from None
        except OSError as error:
            detail = f"{subject} cannot be read: {error.strerror}. Check THETA_DATA_DIR."
            raise UnreadableFileError("dataset_unreadable", detail) from error


def _neighbours(spans: Sequence[Span], storage: Storage) -> list[list[Span]]:
    """The spans in order, in groups that are each worth one read."""
    groups: list[list[Span]] = []
    for start, end in sorted(spans):
        if (
            not groups
            or start - groups[-1][-1][1] >= storage.least_gap
            or end - groups[-1][0][0] > storage.longest_read
        ):
            groups.append([])
        groups[-1].append((start, end))
    return groups


def _decoded(name: str, data: memoryview, span: Any, kind: str, rows: int) -> Numbers | Words:
    start, end, *checksum = span
    part, padding = data[: end - start], data[end - start :]
    if len(data) < padded(end) - start:
        raise CorruptionError("it is cut short")
    if any(padding) or (checksum and checksum != [xxh3_64_intdigest(part)]):
        raise CorruptionError(f"column {name!r} is not as it was written")
    if kind in ("number", "date"):
        return np.frombuffer(part, "<f8")
    codes = np.frombuffer(part, "<i4", rows)
    if checksum:
        return Words(codes, orjson.loads(part[4 * rows :]))
    # Version 1 has no checksum, so check that every code points at a string.
    with suppress(msgspec.DecodeError, UnicodeError):
        values = msgspec.json.decode(part[4 * rows :], type=list[str])
        if codes.min(initial=-1) >= -1 and codes.max(initial=-1) < len(values):
            return Words(codes, values)
    raise CorruptionError(f"column {name!r} is not as it was written")
