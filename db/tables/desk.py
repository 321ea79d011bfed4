"""The annotation queue, and the texts that it serves which are not the study's own."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, Index, UniqueConstraint, text
from sqlmodel import Field

from db.tables.base import InStudy, Numbered

_OWED = text("owed > 0")


class PlantedCheck(InStudy, table=True):
    """A rewrite with one change of meaning put in on purpose. Not a policy, so no judge or export sees it."""

    __table_args__ = (UniqueConstraint("policy_id", "text_hash"),)

    policy_id: int = Field(foreign_key="policy.id")
    dimension: str
    text_hash: str
    text: str


class ExtraText(InStudy, table=True):
    """A trajectory to label under the base policy of `item_id`, which is no item itself."""

    __table_args__ = (UniqueConstraint("study_id", "key"),)

    key: str
    item_id: int = Field(foreign_key="item.id")
    text: str


class Task(InStudy, table=True):
    """Something to rate or label. One of the four subjects is set, as its `pool` says."""

    __table_args__ = (
        Index(None, "study_id", "pool", "rank", "shuffle", sqlite_where=_OWED, postgresql_where=_OWED),
    )

    pool: str
    policy_id: int | None = Field(default=None, foreign_key="policy.id", unique=True)
    item_id: int | None = Field(default=None, foreign_key="item.id", unique=True)
    check_id: int | None = Field(default=None, foreign_key="plantedcheck.id", unique=True)
    extra_id: int | None = Field(default=None, foreign_key="extratext.id", unique=True)
    # Answers still wanted, as of the desk's QueueState.
    owed: int = 0
    rank: int = 0
    shuffle: int = 0


class QueueState(InStudy, table=True):
    """The moment of the study that one desk's tasks reflect."""

    __table_args__ = (UniqueConstraint("study_id", "desk"),)

    desk: str
    revision: int
    quorum: int
    accept_model_labels: bool


class Ticket(Numbered, table=True):
    """A task in one rater's hands. The browser knows the task only by `token`, which is random."""

    __table_args__ = (
        UniqueConstraint("rater_id", "token"),
        UniqueConstraint("task_id", "rater_id"),
        Index(None, "rater_id", "desk", "position"),
        Index(None, "rater_id", "desk", "state", "revision"),
    )

    rater_id: int = Field(foreign_key="rater.id")
    task_id: int = Field(foreign_key="task.id")
    desk: str
    token: str
    position: int
    state: str
    expires_at: datetime
    # The browser's number for the last act applied. Acts with no higher number are resends, or outdated.
    stamp: int = Field(default=0, sa_type=BigInteger)
    revision: int = 0
    answer: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
