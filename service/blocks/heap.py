"""When freed memory is kept for reuse, and when it is given back. Only glibc needs telling."""

import ctypes
import gc
import mmap
import platform
import sys
from pathlib import Path

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
# Freed memory that a worker keeps during jobs, and that any other process keeps.
BUSY_SPARE_BYTES, IDLE_SPARE_BYTES = 256 * 2**20, 64 * 2**20
# A collection stops every thread for a moment, so a small process does without.
COLLECTED_FROM_BYTES = 320 * 2**20


def share_one_heap() -> None:
    """Or each thread keeps its own, with up to 64 MiB of freed memory that no other can use."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def keep_freed_memory(spare_bytes: int) -> None:
    """Getting memory from the kernel can cost more than the work that is then done in it."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, spare_bytes)


def give_back_spare() -> None:
    """A small process keeps it all, for the next job."""
    if _GLIBC and _resident_bytes() > COLLECTED_FROM_BYTES:
        _GLIBC.malloc_trim(IDLE_SPARE_BYTES)


def release_freed_memory() -> None:
    if not _GLIBC:
        return
    _GLIBC.malloc_trim(0)
    if _resident_bytes() > COLLECTED_FROM_BYTES:
        gc.collect()  # A figure's arrays, for one, are held by cycles.
        if arrow := sys.modules.get("pyarrow"):
            arrow.default_memory_pool().release_unused()
        _GLIBC.malloc_trim(0)


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
