"""Rows to a table file, chosen by its extension. `exchange.tables.read` gives the same cells back."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from db.errors import EvenhandError
from db.snapshot import whole_file
from exchange.tables import delimited, json_files
from exchange.tables.row import cell_text

FORMATS = ("csv", "tsv", "xlsx", "json", "jsonl", "parquet")
_AS_IS = {str, int, bool, dict, list, type(None)}


def format_of(path: Path) -> str:
    extension = path.suffix.lower().removeprefix(".")
    if extension not in FORMATS:
        raise EvenhandError(f"{path.name}: the extension must be one of .{', .'.join(FORMATS)}.")
    return extension


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
    """Streams `rows`, each in the order of `columns`, and returns how many there were.

    None and NaN are empty cells. For a data frame, pass `frame.itertuples(index=False)`.
    """
    extension, count = format_of(path), 0

    def cells() -> Iterator[list[Any]]:
        nonlocal count
        for row in rows:
            count += 1
            yield [value if type(value) in _AS_IS else _plain(value) for value in row]

    with whole_file(path) as scratch:
        if extension == "xlsx":
            from exchange.tables import workbook

            workbook.write(scratch, columns, cells())
        elif extension == "parquet":
            from exchange.tables import parquet

            parquet.write(scratch, columns, cells())
        elif extension == "json":
            json_files.write_array(scratch, columns, cells())
        elif extension == "jsonl":
            json_files.write_lines(scratch, columns, cells())
        else:
            delimited.write(scratch, columns, cells(), "\t" if extension == "tsv" else ",")
    return count


def _plain(value: Any) -> Any:
    """NumPy's and pandas' scalars as Python's, and dates as ISO text."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if hasattr(value, "item"):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if type(value) in _AS_IS else cell_text(value)
