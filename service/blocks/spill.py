"""Passes in this process whose kept blocks lie on disk, and are read in place."""

import mmap
import os
import pickle
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from service.blocks.runners import CORES, Load, Runs, Task, Threads, stretches

ALIGNMENT = 64
# Of the disk's free space. The rest is for uploads, the database and other jobs.
MAX_SHARE = 1 / 3
# For each set of blocks: 100 folds then stay within the usual limit of 1,024 open files.
MAX_FILES = 8

# An object without its arrays, and where each of those lies in the file.
Written = tuple[bytes, list[slice]]


@dataclass(frozen=True, kw_only=True)
class Spilling(Threads):
    """Its files have no name, so their space is freed with the blocks, or with the process."""

    directory: Path

    def hold(self, load: Load, task: Task, runs: Runs) -> Sequence[Any]:
        def spill(share: Iterable[Sequence[Any]]) -> list[Any]:
            blocks = (block for run in share for block in task(self._blocks(load, run)))
            return [[block] for block in _mapped(self.directory, blocks)]

        # Many runs share a file, since each file stays open for as long as it is mapped.
        return self.run(lambda run: [run], spill, stretches(runs, min(CORES, MAX_FILES)), list)


def has_room(directory: Path, size: float) -> bool:
    """A directory that is gone or read-only has none."""
    return os.access(directory, os.W_OK) and size <= MAX_SHARE * shutil.disk_usage(directory).free


def _mapped(directory: Path, blocks: Iterable[Any]) -> list[Any]:
    with tempfile.TemporaryFile(dir=directory) as file:
        written = list(map(partial(_write, file), blocks))
        file.write(bytes(1))  # An empty file cannot be mapped.
        file.flush()
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return [pickle.loads(shell, buffers=[data[at] for at in arrays]) for shell, arrays in written]


def _write(file: BinaryIO, block: Any) -> Written:
    buffers: list[pickle.PickleBuffer] = []
    shell, places = pickle.dumps(block, 5, buffer_callback=buffers.append), []
    for buffer in buffers:
        start = file.tell()
        end = start + file.write(buffer.raw())
        file.write(bytes(-end % ALIGNMENT))
        places.append(slice(start, end))
    return shell, places
