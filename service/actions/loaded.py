"""The models that a process holds in memory."""

import threading
import time
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    from service.actions.serving import ServedModel

MAX_LOADED_BYTES = 96 * 2**20
MAX_VIEWS = 100


class LoadedModels:
    """By id. Those unused for longest make room, and the newest stays whatever its size."""

    def __init__(self, max_bytes: int = MAX_LOADED_BYTES) -> None:
        self._max_bytes = max_bytes
        self._models: dict[str, ServedModel] = {}
        # By id, then by an alias's threshold. They hold no memory of their own.
        self._views: dict[str, dict[float, ServedModel]] = {}
        self._loading: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._changing = threading.RLock()

    def ids(self) -> list[str]:
        return list(self._models)

    def peek(self, model_id: str, threshold: float | None = None) -> ServedModel | None:
        """Never blocks."""
        if served := self._models.get(model_id):
            served.used_at = time.monotonic()
        return served if threshold is None else self._views.get(model_id, {}).get(threshold)

    def get(self, model_id: str, load: Callable[[], ServedModel]) -> ServedModel:
        """Requests that come together share one load."""
        with self._changing:
            loading = self._loading.setdefault(model_id, threading.Lock())
        with loading:
            return self.peek(model_id) or self._add(load())

    def add_view(self, view: ServedModel, threshold: float) -> ServedModel:
        """It is kept for as long as the model that it is a view of."""
        with self._changing:
            if (served := self._models.get(view.id)) and vars(served) is vars(view):
                views = self._views.setdefault(view.id, {})
                if len(views) >= MAX_VIEWS:
                    views.clear()
                views[threshold] = view
        return view

    def drop(self, ids: Iterable[str]) -> None:
        with self._changing:
            for model_id in ids:
                self._models.pop(model_id, None)
                self._views.pop(model_id, None)

    def make_room(self, size: int) -> None:
        """For a model, or for work on one, that takes this many bytes."""
        with self._changing:
            size += sum(map(attrgetter("bytes"), self._models.values()))
            if size <= self._max_bytes:
                return
            held = sorted(self._models.values(), key=attrgetter("used_at"), reverse=True)
            while held and size > self._max_bytes:
                size -= held[-1].bytes
                self.drop([held.pop().id])

    def _add(self, served: ServedModel) -> ServedModel:
        with self._changing:
            self.make_room(served.bytes)
            served.used_at = time.monotonic()
            self._models[served.id] = served
        return served
