"""Child processes that stop when their parent does."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing.process import BaseProcess

from service.server import stops

STOP_SECONDS = 25


def start(run: Callable[[], None]) -> BaseProcess:
    """Blocks stop signals. The caller unblocks them once it has noted the child."""
    stops.block()
    # Forking is safe here: this process has no threads and no connections.
    child = multiprocessing.get_context("fork").Process(target=_run_child, args=[run])
    child.start()
    return child


def end(children: Sequence[BaseProcess], number: int) -> None:
    """SIGTERM lets requests finish, and SIGINT does not wait for them."""
    for child in children:
        if child.is_alive() and child.pid:
            os.kill(child.pid, number)
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        child.join(max(0, deadline - time.monotonic()))
        child.kill()


def _run_child(run: Callable[[], None]) -> None:
    for stop in stops.STOPS:
        signal.signal(stop, signal.SIG_DFL)
    stops.unblock()
    threading.Thread(target=_stop_when_orphaned, daemon=True).start()
    run()


def _stop_when_orphaned() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
