"""Jobs of model calls, every reply as it came, and who is working on what."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, UniqueConstraint
from sqlmodel import Field, SQLModel

from db.tables.base import InStudy, Numbered, now


class Job(InStudy, table=True):
    """`kind`, `name`, `models` and `settings` are fixed. A run's job has the run's name."""

    __table_args__ = (UniqueConstraint("study_id", "kind", "name"),)

    kind: str
    name: str
    models: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    settings: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    limits: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    # Proofs that someone who held a provider's key chose the endpoints in `models`.
    seals: list[str] = Field(default_factory=list, sa_type=JSON)
    state: str
    message: str = ""
    # The queue of the latest start. Batches from any other are void.
    queue: str = ""
    done: int = 0
    total: int = 0
    input_tokens: int = Field(default=0, sa_type=BigInteger)
    output_tokens: int = Field(default=0, sa_type=BigInteger)
    spent: float = 0.0
    unpriced: int = 0
    # When the rate limits next have room, in seconds since the epoch.
    next_call_at: float = 0.0
    # The first reply since the latest start, and the count then: the rate leaves out the warm-up.
    started_at: datetime | None = None
    done_at_start: int = 0
    created_at: datetime = Field(default_factory=now)


class StoredReply(Numbered, table=True):
    __tablename__ = "reply"
    __table_args__ = (UniqueConstraint("job_id", "key"),)

    job_id: int = Field(foreign_key="job.id")
    key: str
    model: str
    # JSON text of the parameters that were really sent.
    parameters: str
    prompt_hash: str
    cause: str | None = None
    confidence: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    seconds: float
    created_at: datetime = Field(default_factory=now)
    text: str | None = None


class Shift(SQLModel, table=True):
    """One process's turn on one job. The row lives as long as the turn, and belongs in no archive."""

    __table_args__ = {"info": {"transient": True}}

    job_id: int = Field(foreign_key="job.id", primary_key=True)
    worker: str = Field(primary_key=True)
    host: str
    pid: int
    # Exactly one live shift of a job plans its passes.
    leads: bool = False
    # The most that this process's calls in flight can cost.
    reserved: float = 0.0
    # Started by a server, which takes the job up again if it finds this shift dead.
    background: bool = False
    # What holds the process up, such as a download or a provider's errors.
    note: str = ""
    seen_at: float
