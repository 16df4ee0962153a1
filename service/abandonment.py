"""Lets long work notice that nobody waits for it any more, without knowing who asked for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from service.errors import ThetaError

_checks: ContextVar[tuple[Callable[[], None], ...]] = ContextVar("checks", default=())


class AbandonedError(ThetaError):
    status = 408

    def __init__(self) -> None:
        super().__init__("abandoned", "The client left before its reply.")


def check() -> None:
    """For each round of a long loop. It may raise, or pause so that smaller work goes first."""
    for each in _checks.get():
        each()


def is_watched() -> bool:
    """Checks are this thread's own, so watched work must not move to another."""
    return bool(_checks.get())


@contextmanager
def checking(each: Callable[[], None]) -> Iterator[None]:
    """Within the block, `check` also calls this."""
    token = _checks.set((*_checks.get(), each))
    try:
        yield
    finally:
        _checks.reset(token)
