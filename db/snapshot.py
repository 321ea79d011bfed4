"""Files that appear whole or not at all."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from db.errors import EvenhandError


@contextmanager
def whole_file(target: Path) -> Iterator[Path]:
    """A private scratch path that takes the target's place if the block ends well."""
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".evenhand-") as folder:
            draft = Path(folder) / target.name
            draft.touch(mode=0o600)
            yield draft
            draft.replace(target)
    except OSError as error:
        raise EvenhandError(f"Cannot write {target}: {error.strerror or error}.") from error


def copy_sqlite(source: Path, target: Path) -> None:
    """A consistent copy, while others go on writing."""
    with (
        whole_file(target) as draft,
        closing(sqlite3.connect(source)) as reading,
        closing(sqlite3.connect(draft)) as writing,
    ):
        reading.backup(writing)
