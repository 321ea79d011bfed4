"""What adding a set of records did."""

from dataclasses import dataclass, field


@dataclass
class Tally:
    added: int = 0
    unchanged: int = 0
    # Sentences for the user about records that were kept but deserve a look.
    notes: list[str] = field(default_factory=list)
