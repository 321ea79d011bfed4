"""A second pass over a stream, by way of a temporary file in place of memory."""

import pickle
from collections.abc import Iterable, Iterator
from itertools import islice
from tempfile import TemporaryFile, gettempdir
from typing import Generic, Self, TypeVar

from db.errors import EvenhandError

T = TypeVar("T")
_BATCH = 200


class Spool(Generic[T]):
    """Drains `values` on entry; each iteration then replays them."""

    def __init__(self, values: Iterable[T]) -> None:
        self._values = iter(values)
        self._count = self._batches = 0

    def __enter__(self) -> Self:
        self._file = TemporaryFile()
        try:
            while batch := list(islice(self._values, _BATCH)):
                self._write(batch)
                self._count += len(batch)
                self._batches += 1
        except BaseException:
            self._file.close()
            raise
        return self

    def _write(self, batch: list[T]) -> None:
        try:
            self._file.write(pickle.dumps(batch, pickle.HIGHEST_PROTOCOL))
            self._file.flush()
        except OSError as error:
            raise EvenhandError(
                f"Cannot write a temporary file in {gettempdir()}: {error.strerror}."
            ) from error

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[T]:
        self._file.seek(0)
        for _ in range(self._batches):
            yield from pickle.load(self._file)
