"""Parquet."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from db.errors import EvenhandError
from exchange.tables import grid, limits
from exchange.tables.row import cell_text
from exchange.tables.spool import Spool

_READ_BATCH = 500
_ROW_GROUP = 10_000
_PANDAS_INDEX = "__index_level_"


def read(path: Path, name: str) -> Iterator[grid.Record]:
    try:
        with pq.ParquetFile(path, buffer_size=limits.MB, pre_buffer=False) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            unpacked = sum(group.total_byte_size for group in groups)
            limits.check_size(f"{name}, unpacked,", unpacked, limits.FILE_BYTES)
            columns = [column for column in file.schema_arrow.names if not column.startswith(_PANDAS_INDEX)]
            yield name, grid.header_of(name, columns)
            batches = file.iter_batches(_READ_BATCH, columns=columns)
            for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), start=1):
                yield f"{name}, row {number}", row
    except (pa.ArrowException, OSError) as error:
        raise EvenhandError(f"{name} is not a readable Parquet file ({error}).") from error


def write(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A column's type depends on all its values, so the rows are spooled first."""
    with Spool(rows) as spool:
        seen = {tuple(map(type, row)) for row in spool}
        types = [_arrow_type({kinds[index] for kinds in seen}) for index in range(len(columns))]
        schema = pa.schema(zip(columns, types, strict=True))
        replay = iter(spool)
        with pq.ParquetWriter(path, schema) as writer:
            while group := list(islice(replay, _ROW_GROUP)):
                arrays = list(map(_array, zip(*group, strict=True), types))
                writer.write_batch(pa.record_batch(arrays, schema=schema))


def _arrow_type(kinds: set[type]) -> pa.DataType:
    kinds.discard(type(None))
    if kinds == {bool}:
        return pa.bool_()
    if kinds == {int}:
        return pa.int64()
    return pa.float64() if kinds and kinds <= {int, float} else pa.string()


def _array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    if kind == pa.string():
        values = [None if value is None else cell_text(value) for value in values]
    return pa.array(values, kind)
