"""Picks the reader from a file's content."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from db.errors import EvenhandError
from exchange.readers import benchmarks, chats, inspect_logs, sessions
from exchange.readers.messages import is_message
from exchange.readers.trajectory import Trajectory, other_cells
from exchange.tables import json_files
from exchange.tables.grid import Header, canonical
from exchange.tables.read import Columns, as_rows, read_records
from exchange.tables.row import Row, shown

TABLE = "Table"
ITEM_COLUMNS = ("id", "text", "label", "ambiguous", "source")
# Exports of a model-labelled study carry this column. It describes the study, not the row.
PROVENANCE = "study_provenance"
_LISTS = ("contents", *chats.MESSAGE_COLUMNS)
# A session log may open with this many bookkeeping lines.
_LOOKAHEAD = 50


class NoTrajectories(EvenhandError):
    """The file is readable, but is in none of the trajectory formats."""


def read_trajectories(
    path: Path, name: str, mapping: Mapping[str, str], notes: list[str]
) -> Iterator[Trajectory]:
    if log_format := inspect_logs.log_format(path, name):
        yield from inspect_logs.read(path, name, log_format)
        return
    columns = Columns(optional=(*ITEM_COLUMNS, *_LISTS), mapping=mapping)
    records = read_records(path, name, columns.known)
    opening = list(islice(records, 1))
    # A wrong header is reported before any row below it can fail for that reason.
    if opening and isinstance(header := opening[0][1], Header) and "role" not in header:
        _check_start(*opening[0], columns)
    opening += islice(records, _LOOKAHEAD)
    if not mapping.get("text") and _is_message_log([record for _, record in opening]):
        yield from sessions.read(as_rows(chain(opening, records), Columns(mapping=mapping)), notes, name)
        return
    if opening:
        _check_start(*opening[0], columns)
    whole = ((where, {"messages": r} if isinstance(r, list) else r) for where, r in chain(opening, records))
    for row in as_rows(whole, columns):
        yield _trajectory(row, path)


def is_table(path: Path, name: str) -> bool:
    """Whether the file is in no trajectory format, so that its columns are for the user to name."""
    if inspect_logs.log_format(path, name):
        return False
    records = (record for _, record in read_records(path, name, ITEM_COLUMNS))
    first: Any = next(records, {})
    if isinstance(first, Header):
        # Only Parquet has both a header and cells that hold lists.
        first = next(records, {}) if set(first) & {"role", *_LISTS} else {}
        return not _is_message_log([first]) and not _holds_list(first)
    opening = [first, *islice(records, _LOOKAHEAD)]
    return isinstance(first, dict) and not _is_message_log(opening) and not _holds_list(first)


def _holds_list(record: dict[str, Any]) -> bool:
    return any(isinstance(record.get(column), list) for column in _LISTS)


def _is_message_log(opening: list[Any]) -> bool:
    """A table with a text column is a table, even if another of its columns is called role."""
    first = next((record for record in opening if sessions.holds_message(record)), None)
    return first is not None and not {canonical(name) for name in first} & {"text", *_LISTS}


def _check_start(where: str, record: Any, columns: Columns) -> None:
    if isinstance(record, list):
        return
    if not isinstance(record, dict | Header):
        raise NoTrajectories(f"{where}: expected a trajectory, not {shown(record)}.")
    if not {"text", *_LISTS} & set(columns.renames(where, tuple(record)).values()):
        raise NoTrajectories(
            f"{where}: no column named text, and no list of messages. "
            f"Found {', '.join(map(shown, list(record)[:12]))}. Column names must be in the first row; "
            "if the text is under another name, map it (--column text=NAME)."
        )


def _trajectory(row: Row, path: Path) -> Trajectory:
    text = row.cells.get("text")
    if isinstance(text, list) and any(map(is_message, text)):
        return chats.read(row, "text")
    if not row.has("text"):
        for column in _LISTS:
            value = row.cells.get(column)
            # A spreadsheet holds a list of messages as JSON in one cell.
            if isinstance(value, str) and value.lstrip().startswith("["):
                value = row.cells[column] = json_files.parse(value, f"{row.where}, column {column}")
            if isinstance(value, list):
                return benchmarks.read(row, path) if column == "contents" else chats.read(row, column)
        if "text" not in row.cells:
            raise row.error(
                "no text, and no list of messages. Name the text's column with --column text=NAME."
            )
    key = row.key("id", required="id" in row.cells)
    source = row.text("source", required=False) if "source" in row.cells else None
    fields = other_cells(row, "id", "text", "source", PROVENANCE)
    return Trajectory(row.where, TABLE, row.text("text"), key, fields, source)
