"""Keeps what one request freed from adding to the next one's peak. Only glibc needs telling."""

import ctypes
import gc
import mmap
import platform
import sys
from pathlib import Path

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8
# A collection stops every thread for a moment, so a small process does without.
COLLECTED_FROM_BYTES = 320 * 2**20


def share_one_heap() -> None:
    """Or each thread keeps its own, with up to 64 MiB of freed memory that no other can use."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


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
