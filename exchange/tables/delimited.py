"""CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from db.errors import EvenhandError
from exchange.tables import grid, limits
from exchange.tables.row import cell_text

csv.field_size_limit(limits.RECORD_CHARS)

# A spreadsheet runs a cell that starts like this. Leading apostrophes count too, so that
# adding one on the way out and removing one on the way in are exact inverses.
FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
# Semicolons are quoted as well: where they are the separator, "a;=1" would yield a formula cell.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^\s|\s$|^\ufeff|^sep=')
_SEPARATOR_LINE = re.compile(r"sep=(.)\s*")


def read(path: Path, name: str) -> Iterator[grid.Record]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from grid.records(_rows(file, name))


def _rows(file: TextIO, name: str) -> Iterator[tuple[str, list[str | None]]]:
    lines = _lines(file, name)
    number, first = next(((n, line) for n, line in enumerate(lines) if line.strip()), (0, ""))
    if declared := _SEPARATOR_LINE.fullmatch(first):
        separator, first = declared[1], next(lines, "")
    else:
        separator = max(",;\t", key=re.sub(r'"[^"]*"', "", first).count)
    # Saving with Windows or old Mac line ends changes those inside cells too; change them back.
    if first.endswith(("\r\n", "\r")):
        lines = (line.rstrip("\r\n") + "\n" for line in lines)
    spaced = f"{separator} " in first
    reader = csv.reader(chain([first], lines), delimiter=separator, skipinitialspace=spaced, strict=True)
    width = 0
    try:
        for cells in reader:
            number += 1
            where = f"{name}, row {number}"
            if not width:
                width = len(cells)
            elif len(cells) == 1 and width > 2 and cells[0].strip():
                raise EvenhandError(
                    f"{where}: one cell where the header has {width}. "
                    "Remove the line, or put quotes around a text that spans lines."
                )
            yield where, [_unguarded(cell) or None for cell in cells]
    except csv.Error as error:
        raise EvenhandError(
            f"{name}, row {number + 1}: not valid CSV ({error}). "
            'Check that every quote is closed, and that a quote inside a text is doubled ("").'
        ) from error


def _lines(file: TextIO, name: str) -> Iterator[str]:
    while line := file.readline(limits.RECORD_CHARS + 1):
        if len(line) > limits.RECORD_CHARS:
            raise limits.too_long(name)
        yield line


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def write(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]], separator: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for row in chain([columns], rows):
            file.write(separator.join(map(_field, row)) + "\n")


def _field(value: Any) -> str:
    """By hand, because `csv.writer` leaves a lone CR, outer spaces and semicolons unquoted."""
    text = cell_text(value)
    if isinstance(value, str) and FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
