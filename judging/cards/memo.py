"""Keeps what was worked out for a subject until that subject's version changes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """Holds one version a subject, so that a live study does not fill memory with its past."""

    def __init__(self, subjects: int) -> None:
        self._most = subjects
        self._kept: OrderedDict[Hashable, tuple[Hashable, T]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, subject: Hashable, version: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            kept = self._kept.get(subject)
        if kept is None or kept[0] != version:
            kept = (version, make())
        with self._lock:
            self._kept[subject] = kept
            self._kept.move_to_end(subject)
            if len(self._kept) > self._most:
                self._kept.popitem(last=False)
        return kept[1]
