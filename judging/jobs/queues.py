"""The DBOS side: a durable queue for each start of a job, with one workflow for each batch of calls."""

import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from dbos import DBOS, DBOSClient
from sqlalchemy import URL, Engine, create_engine, event

from db.bulk import batches
from db.database import LOCK_WAIT_SECONDS, Database, create_private

# Workflows are only handed to processes of the same version: change it when `_batch` changes its arguments.
VERSION = "1"
POLL_SECONDS = 0.5
_OPEN = ["ENQUEUED", "PENDING"]

_handlers: list[Callable[[str, list[str]], None]] = []


@DBOS.step(name="answer")
def _answer(queue: str, keys: list[str]) -> None:
    _handlers[-1](queue, keys)


@DBOS.workflow(name="batch")
def _batch(queue: str, keys: list[str]) -> None:
    _answer(queue, keys)


@contextmanager
def connected(
    db: Database,
    worker: str,
    own: dict[str, int] | None,
    private: bool,
    handler: Callable[[str, list[str]], None],
) -> Iterator[None]:
    """Take batches from the `own` queues, so many at a time from each, or from every queue.

    Other workers never see a `private` queue. A process can only be connected once at a time.
    """
    name = "evenhand-private" if private else "evenhand"
    engine = _sqlite_engine(db.path) if db.path else None
    url = (engine.url if engine else db.url).render_as_string(hide_password=False)
    if own:
        # A running DBOS looks for new queues only once a second.
        DBOS.migrate(url)
        client = DBOSClient(system_database_url=url, system_database_engine=engine, application_name=name)
        for queue, at_once in own.items():
            client.register_queue(queue, worker_concurrency=at_once, polling_interval_sec=POLL_SECONDS)
        client.destroy()
    _handlers.append(handler)
    try:
        DBOS(
            config={
                "name": name,
                "system_database_url": url,
                "system_database_engine": engine,
                "application_version": VERSION,
                "executor_id": worker,
                "log_level": "ERROR",
                "use_listen_notify": False,
                "notification_listener_polling_interval_sec": 0.1,
                "sys_db_pool_size": 5,
            }
        )
        if own:
            DBOS.listen_queues(list(own))
        DBOS.launch()
        yield
    finally:
        DBOS.destroy()
        _handlers.pop()
        if engine:
            engine.dispose()


def _sqlite_engine(beside: Path) -> Engine:
    """A file of its own keeps the queue from the annotators' write lock. Losing it loses nothing."""
    path = beside.with_name(f"{beside.name}.queue")
    create_private(path)
    engine = create_engine(
        URL.create("sqlite", database=str(path)), connect_args={"timeout": LOCK_WAIT_SECONDS}, max_overflow=-1
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = "IMMEDIATE"
        for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def register(queue: str, at_once: int) -> None:
    DBOS.register_queue(queue, worker_concurrency=at_once, polling_interval_sec=POLL_SECONDS)


def enqueue(queue: str, keys: list[str]) -> None:
    DBOS.enqueue_workflow(queue, _batch, queue, keys)


def wake(queue: str) -> None:
    DBOS.wake_queue(queue)


def is_drained(queue: str) -> bool:
    return not _workflows(queue, _OPEN, limit=1)


def holders(queue: str) -> set[str]:
    """The workers that have taken a batch and not finished it."""
    held = DBOS.list_workflows(queue_name=queue, status="PENDING", load_input=False, load_output=False)
    return {workflow.executor_id for workflow in held if workflow.executor_id}


def take_over(workers: Collection[str]) -> None:
    """Put the batches that dead workers held back on their queues."""
    DBOS.recover_workflows(list(workers))


def discard(queue: str, with_held: bool) -> None:
    """Delete a queue and its batches, but for those that another worker may still hold."""
    DBOS.delete_queue(queue)
    deadline = time.monotonic() + 2
    while DBOS.executor_id in holders(queue) and time.monotonic() < deadline:
        time.sleep(0.01)
    for ids in batches(_workflows(queue, None if with_held else ["ENQUEUED", "SUCCESS", "ERROR"])):
        DBOS.delete_workflows(ids)


def discard_earlier(queue: str) -> None:
    """Clear away what earlier starts of the same job left behind when they were killed."""
    family = queue.rpartition("-")[0] + "-"
    for other in DBOS.list_queues():
        if other.name.startswith(family) and other.name != queue:
            discard(other.name, with_held=True)


def _workflows(queue: str, status: list[str] | None, limit: int | None = None) -> list[str]:
    found = DBOS.list_workflows(
        queue_name=queue, status=status, limit=limit, load_input=False, load_output=False
    )
    return [workflow.workflow_id for workflow in found]
