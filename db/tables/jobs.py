"""Jobs of model calls, every reply as it came, and who is working on what."""

import hashlib
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, BigInteger, UniqueConstraint
from sqlmodel import Field

from db.tables.base import InStudy, Numbered, Record, now


class JobState(StrEnum):
    READY = "ready"
    RUNNING = "running"
    PAUSED = "paused"
    CANCELLED = "cancelled"
    DONE = "done"
    # Halted by itself. Its message says why.
    STOPPED = "stopped"
    # Never stored: a running job whose workers are all gone, and a halted one whose last calls are still out.
    INTERRUPTED = "interrupted"
    FINISHING = "finishing"


class Job(InStudy, table=True):
    """The calls of a run, probe, audit or drafting. `models` says what is called, and where."""

    __table_args__ = (UniqueConstraint("study_id", "kind", "name"),)

    kind: str
    name: str
    models: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    limits: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    # Proofs that someone who held a provider's key chose the endpoints in `models`.
    seals: list[str] = Field(default_factory=list, sa_type=JSON)
    # The job that this one prepares. The two share a budget, and a server starts that one after this.
    next_id: int | None = Field(default=None, foreign_key="job.id")
    state: str = JobState.READY
    message: str = ""
    # The queue of the latest start. Batches from any other are void.
    queue: str = ""
    done: int = 0
    total: int = 0
    input_tokens: int = Field(default=0, sa_type=BigInteger)
    output_tokens: int = Field(default=0, sa_type=BigInteger)
    spent: float = 0.0
    # The most that calls which broke off can have cost. It counts against the budget.
    unconfirmed: float = 0.0
    unpriced: int = 0
    # When the rate limits next have room, in seconds since the epoch.
    next_call_at: float = 0.0
    # The first reply since the latest start, and the count then: the rate leaves out the warm-up.
    started_at: datetime | None = None
    done_at_start: int = 0
    created_at: datetime = Field(default_factory=now)


class StoredReply(Numbered, table=True):
    __tablename__ = "reply"
    __table_args__ = (UniqueConstraint("job_id", "key_hash"),)

    job_id: int = Field(foreign_key="job.id")
    key: str
    # A key can be longer than PostgreSQL will index.
    key_hash: str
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


def key_hash(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]


class Worker(Record, table=True):
    """A process that works on a job, with its heartbeat. It belongs in no archive."""

    __table_args__ = ({"info": {"transient": True}},)

    job_id: int = Field(foreign_key="job.id", primary_key=True)
    name: str = Field(primary_key=True)
    host: str
    pid: int
    # The most that its calls in flight can cost.
    reserved: float = 0.0
    # Started by a server, which takes the job up again if it finds this worker dead.
    background: bool = False
    # What holds it up, such as a download or a provider's errors.
    note: str = ""
    seen_at: float
