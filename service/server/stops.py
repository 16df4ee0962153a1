"""A stop signal that reaches a process before it has its own handlers would run its parent's."""

import signal

STOPS = (signal.SIGINT, signal.SIGTERM)
# gunicorn passes a SIGINT on to its processes as a SIGQUIT.
BLOCKED = (*STOPS, signal.SIGQUIT)


def block() -> None:
    """Call before a fork. Each side unblocks when it is ready, and then gets any that came."""
    signal.pthread_sigmask(signal.SIG_BLOCK, BLOCKED)


def unblock() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, BLOCKED)
