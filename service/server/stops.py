"""A stop signal that reaches a process before it has its own handlers would run its parent's."""

import signal

STOPS = (signal.SIGINT, signal.SIGTERM)
# gunicorn passes a SIGINT on to its processes as a SIGQUIT.
HELD_BACK = (*STOPS, signal.SIGQUIT)


def hold_back() -> None:
    """Call before a fork. Each side lets them in when it is ready, and hears any that came."""
    signal.pthread_sigmask(signal.SIG_BLOCK, HELD_BACK)


def let_in() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, HELD_BACK)
