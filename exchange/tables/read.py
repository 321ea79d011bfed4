"""Any table file as a stream of rows. The format is recognised from the content."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from db.errors import EvenhandError
from exchange.tables import delimited, json_files, limits, zips
from exchange.tables.grid import Header, Record, canonical
from exchange.tables.row import Row, shown

SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson", ".parquet")
_HEAD_BYTES = 4096
_UNREADABLE = {
    b"\x1f\x8b": "is compressed with gzip. Unpack it first.",
    b"\xd0\xcf\x11\xe0": "is an old or password-protected Excel file. Save it as a plain .xlsx.",
    b"```": "starts with a Markdown code fence (```). Remove the fence lines.",
    b"//": "starts with a // comment, which neither JSON nor CSV allows. Remove it.",
}


@dataclass(frozen=True)
class Columns:
    """The columns that a table knows. `mapping` says which of the file's columns stands for one of them."""

    required: Sequence[str] = ()
    optional: Sequence[str] = ()
    mapping: Mapping[str, str] = field(default_factory=dict)

    @property
    def known(self) -> tuple[str, ...]:
        return (*self.required, *self.optional)

    def renames(self, where: str, found: Sequence[str]) -> dict[str, str]:
        """The name that each of the file's columns goes by. Raises if a required one is not among them."""
        mapped = {canonical(theirs): ours for ours, theirs in self.mapping.items()}
        names: dict[str, str] = {}
        for column in found:
            plain = canonical(column)
            if plain in mapped:
                name = mapped[plain]
            elif plain in self.mapping:
                name = f"{column.strip()} (original)"
            else:
                name = plain if plain in self.known else column.strip()
            if name in names.values():
                raise EvenhandError(f"{where}: two columns are named {shown(name)}. Rename or remove one.")
            names[column] = name
        missing = [self.mapping.get(name, name) for name in self.required if name not in names.values()]
        if missing:
            raise EvenhandError(
                f"{where}: no column named {', '.join(missing)}. Found {', '.join(map(shown, found[:12]))}. "
                "Column names must be in the first row."
            )
        return names


def read_rows(
    path: Path, required: Sequence[str] = (), optional: Sequence[str] = (), *, name: str | None = None
) -> Iterator[Row]:
    """Rows of the file. Columns in `required` and `optional` are found whatever their case and spacing."""
    columns = Columns(required, optional)
    return as_rows(read_records(path, name or path.name, columns.known), columns)


def as_rows(records: Iterable[Record], columns: Columns) -> Iterator[Row]:
    found: tuple[str, ...] | None = None
    for where, record in records:
        if isinstance(record, Header):
            columns.renames(where, record)
            continue
        if not isinstance(record, dict):
            raise EvenhandError(f"{where}: expected an object with named fields, not {shown(record)}.")
        if (keys := tuple(record)) != found:
            found, names = keys, tuple(columns.renames(where, keys).values())
        yield Row(where, record if names == keys else dict(zip(names, record.values(), strict=True)))


def read_records(path: Path, name: str, wanted: Sequence[str] = ()) -> Iterator[Record]:
    """The file's `Header`, if it has one, then its records as they are. `wanted` picks a workbook's sheet."""
    try:
        yield from _records(path, name, wanted)
    except UnicodeDecodeError as error:
        raise EvenhandError(f"{name} is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8).") from error
    except OSError as error:
        raise EvenhandError(f"Cannot read {name}: {error.strerror}.") from error


def head_of(path: Path) -> bytes:
    """The first bytes that say anything."""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()


def _records(path: Path, name: str, wanted: Sequence[str]) -> Iterator[Record]:
    limits.check_size(name, path.stat().st_size, limits.FILE_BYTES)
    head, suffix = head_of(path), path.suffix.lower()
    if not head:
        # JSON Lines has no other way to write a table without rows.
        if suffix == ".jsonl" and path.stat().st_size < _HEAD_BYTES:
            return iter(())
        raise EvenhandError(f"{name} is empty.")
    for start, cause in _UNREADABLE.items():
        if head.startswith(start):
            raise EvenhandError(f"{name} {cause}")
    # openpyxl and pyarrow are slow to import, so only the files that need them pay.
    if head.startswith(zips.MAGIC):
        from exchange.tables import workbook

        return workbook.read(path, name, wanted)
    if head.startswith(b"PAR1"):
        from exchange.tables import parquet

        return parquet.read(path, name)
    if head.startswith((b"{", b"[")) or suffix in (".json", ".jsonl", ".ndjson"):
        return json_files.read(path, name)
    return delimited.read(path, name)
