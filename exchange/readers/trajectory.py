"""What every reader yields."""

from dataclasses import dataclass, field
from typing import Any

from annotation.trajectory import Turn, render
from exchange.tables.row import Row

# An empty turn stays visible: that a tool returned nothing can matter.
NOTHING = "[no content]"


@dataclass(slots=True)
class Trajectory:
    """Judges and annotators see `text` alone. `fields` holds the label, the flag and the metadata."""

    where: str
    format: str
    text: str
    key: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    # None when the file is the source. Formats whose ids are unique across files name themselves.
    source: str | None = None


def transcript(row: Row, turns: list[Turn]) -> str:
    if not turns:
        raise row.error("this trajectory has no turns.")
    return render([Turn(role, text.strip() or NOTHING) for role, text in turns])


def other_cells(row: Row, *used: str) -> dict[str, Any]:
    return {name: value for name, value in row.cells.items() if name not in used}


def joined_key(*parts: str) -> str:
    return "_".join(filter(None, parts))
