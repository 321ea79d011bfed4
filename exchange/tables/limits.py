"""How much one file may hold. Past these it is refused before it can exhaust memory."""

from db.errors import EvenhandError

MB = 1024 * 1024
FILE_BYTES = 4096 * MB
# What has to be held whole: a JSON file that is one object, or a workbook once unpacked.
DOCUMENT_BYTES = 1024 * MB
# One row, line or array element. Generous, because a message may carry images inline.
RECORD_CHARS = 64 * MB
NESTING = 100
COLUMNS = 1000


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise EvenhandError(
            f"{name} holds {size / MB:,.0f} MB; the limit is {limit // MB:,} MB. Split it into several files."
        )


def too_long(where: str) -> EvenhandError:
    return EvenhandError(f"{where}: this record is longer than the limit of {RECORD_CHARS // MB} MB.")


def too_deep(where: str) -> EvenhandError:
    return EvenhandError(f"{where}: this JSON is nested deeper than the limit of {NESTING} levels.")
