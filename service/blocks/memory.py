"""Getting memory from the kernel can cost more than the work that is then done in it."""

import numpy as np


def reuse_freed_memory() -> None:
    """Keeps a process from handing each block back to the kernel, only to ask for it again.

    glibc reuses blocks up to the size of the largest that it has freed, and at most 32 MiB.
    """
    np.empty(31 * 2**20, np.uint8)
