"""What workbooks, Inspect logs and downloads share: they are zip files, which can be damaged or vast."""

import zipfile
import zlib
from pathlib import Path

from db.errors import EvenhandError

MAGIC = b"PK\x03\x04"
# zipfile reports passwords and unknown compression as a RuntimeError.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def member_sizes(path: Path, name: str) -> dict[str, int]:
    """Unpacked sizes, from the index alone. zipfile never unpacks more than the index states."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {member.filename: member.file_size for member in archive.infolist()}
    except (*DAMAGE, OSError, ValueError) as error:
        raise EvenhandError(f"{name} is damaged or cut short ({error}).") from error
