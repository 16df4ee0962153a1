"""A cached property for costly values that two threads work out at once, on different objects."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class unlocked_cached_property(Generic[T]):  # noqa: N801
    """Before Python 3.12, `functools.cached_property` holds one lock for all of a class."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        found: T = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return found
