"""Which processes are working on a job, and which of them are still alive."""

import os
import secrets
import socket
import time
from typing import Any

import psutil
from sqlalchemy import delete, update
from sqlmodel import Session, col, select

from db.tables.jobs import Shift

HEARTBEAT = 2.0
# Seconds of silence after which a worker is dead. On this machine its process can be looked up instead.
SILENCE, SILENCE_HERE = 20.0, 180.0


def new_worker_id() -> str:
    return secrets.token_hex(6)


def is_alive(shift: Shift) -> bool:
    silent = time.time() - shift.seen_at
    if shift.host != socket.gethostname():
        return silent < SILENCE
    try:
        return silent < SILENCE_HERE and psutil.Process(shift.pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def of_job(session: Session, job_id: int) -> list[Shift]:
    return list(session.exec(select(Shift).where(Shift.job_id == job_id)))


def alive(session: Session, job_id: int) -> list[Shift]:
    return [shift for shift in of_job(session, job_id) if is_alive(shift)]


def begin(
    session: Session, job_id: int, worker: str, pid: int | None = None, background: bool = False
) -> None:
    """Begin a shift, or keep the one that was begun for this process by the one that started it."""
    if session.get(Shift, (job_id, worker)) is None:
        here: dict[str, Any] = {
            "host": socket.gethostname(),
            "pid": pid or os.getpid(),
            "seen_at": time.time(),
        }
        session.add(Shift(job_id=job_id, worker=worker, background=background, **here))
        session.flush()


def report(session: Session, job_id: int, worker: str, **values: Any) -> None:
    """Show a sign of life. A worker that was wrongly given up for dead comes back as a follower."""
    query = update(Shift).where(col(Shift.job_id) == job_id, col(Shift.worker) == worker)
    query = query.values({"seen_at": time.time()} | values)
    if not session.connection().execute(query).rowcount:
        begin(session, job_id, worker)
        session.connection().execute(query)


def end(session: Session, job_id: int, *workers: str) -> None:
    session.connection().execute(
        delete(Shift).where(col(Shift.job_id) == job_id, col(Shift.worker).in_(workers))
    )
