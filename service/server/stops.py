"""A stop signal that reaches a process before it has its own handlers would run its parent's."""

import signal

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT)


def hold_back() -> None:
    """Call before a fork. Each side lets them in when it is ready, and hears any that came."""
    signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)


def let_in() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)
