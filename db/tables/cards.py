"""Frozen cards, and the record of which items the label order favoured."""

from typing import Any

from sqlalchemy import JSON, Index, UniqueConstraint
from sqlmodel import Field

from db.tables.base import Stamped


class FrozenCard(Stamped, table=True):
    """A card as it stood at the study's `revision` and the run's `run_revision`."""

    __table_args__ = (UniqueConstraint("run_id", "name"),)

    run_id: int = Field(foreign_key="run.id")
    run_revision: int
    name: str
    card: dict[str, Any] = Field(sa_type=JSON)


class LabelPriority(Stamped, table=True):
    """Append-only: an item's latest row is its priority now, and the weights need the earlier ones too."""

    __table_args__ = (Index(None, "study_id", "revision"),)

    item_id: int = Field(foreign_key="item.id", index=True)
    priority: int
