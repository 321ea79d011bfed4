"""Which tasks a rater may take, and in what order."""

from collections import deque
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Integer, Row, Select, bindparam, exists, func, select, update
from sqlalchemy.orm import aliased
from sqlmodel import Session, col

from access.scope import Change
from annotation.bases import base_of
from annotation.desk import checks, label_checks, tasks
from annotation.desk.mix import Mix
from annotation.desk.terms import CERTIFY, CHECKS, EXTRAS, LABEL, LAPSED, MAIN_POOL, OPEN, Desk
from db.bulk import batches
from db.tables.base import now
from db.tables.core import Policy, Rater
from db.tables.desk import Task, Ticket

# Raters draw from the same few dozen tasks, each in an order of their own. So tasks reach their quorum
# steadily, where a shuffle of the whole study would complete almost none until the end.
WINDOW = 48
RATER = bindparam("rater", type_=Integer)


def places_free() -> ColumnElement[int]:
    """Answers that a task still wants, less those that other raters hold a lease for."""
    other = aliased(Ticket)
    leases = select(func.count()).where(
        col(other.task_id) == Task.id,
        col(other.state) == OPEN,
        col(other.expires_at) > bindparam("now"),
        col(other.rater_id) != RATER,
    )
    return col(Task.owed) - leases.correlate(Task).scalar_subquery()


@cache
def wanted(desk: Desk) -> Select[*tuple[Any, ...]]:
    """Tasks of one pool that still want this rater, whoever holds them now. Takes `asking`'s parameters."""
    taken = exists().where(
        col(Ticket.task_id) == Task.id, col(Ticket.rater_id) == RATER, col(Ticket.state) != LAPSED
    )
    if desk == CERTIFY:
        allowed = ~exists().where(
            col(Policy.rated_as_id) == Task.policy_id, col(Policy.author) == bindparam("key")
        )
    else:
        allowed = col(Task.item_id).is_(None) | base_of(bindparam("study"), Task.item_id).is_not(None)
    return select(col(Task.id), col(Task.policy_id), col(Task.rank), col(Task.owed)).where(
        col(Task.study_id) == bindparam("study"),
        col(Task.pool) == bindparam("pool"),
        tasks.IS_OWED,
        ~taken,
        ~tasks.answered_by(desk, RATER),
        allowed,
    )


@cache
def free(desk: Desk) -> Select[*tuple[Any, ...]]:
    """Those of `wanted` that have a place left, in the queue's order."""
    return wanted(desk).where(places_free() > 0).order_by(col(Task.rank), col(Task.shuffle))


@cache
def _window(desk: Desk) -> Select[*tuple[Any, ...]]:
    return free(desk).limit(WINDOW)


def asking(rater: Rater, pool: str) -> dict[str, Any]:
    return {"study": rater.study_id, "rater": rater.id, "key": rater.key, "pool": pool, "now": now()}


def upcoming(change: Change, desk: Desk, rater: Rater, places: range, mix: Mix) -> Iterator[list[int]]:
    """Task ids for these places, in batches. Issue each before asking for the next: checks depend on it."""
    windows: dict[str, deque[Row[*tuple[Any, ...]]]] = {}

    def window(pool: str) -> deque[Row[*tuple[Any, ...]]]:
        if pool not in windows:
            windows[pool] = _shuffled_window(change.session, desk, rater, pool, mix)
        return windows[pool]

    main = window(MAIN_POOL[desk])
    batch: list[int] = []
    for position in places:
        # Checks and near pairs are only worth asking among real work; extra texts are real work.
        pool = mix.pool_at(position) if main else EXTRAS if desk == LABEL else None
        if pool == CHECKS:
            yield batch
            check = _check(change, desk, rater, mix, position, [task.policy_id for task in main])
            batch = [check or main.popleft().id]
        elif source := (pool and window(pool)) or main:
            batch.append(source.popleft().id)
        else:
            break
    yield batch


def closing_checks(change: Change, desk: Desk, rater: Rater, places: range, mix: Mix) -> Iterator[list[int]]:
    """As `upcoming`, but only checks: for a rater whose real tasks ran out before they were checked."""
    had = select(col(Task.policy_id)).join(Ticket).where(col(Ticket.rater_id) == rater.id)
    hosts: list[Any] = list(
        change.session.scalars(had.where(col(Task.pool) != CHECKS).order_by(col(Ticket.id)))
    )
    for position in places:
        if not hosts or not (task_id := _check(change, desk, rater, mix, position, hosts)):
            return
        yield [task_id]


def _check(change: Change, desk: Desk, rater: Rater, mix: Mix, position: int, hosts: list[int]) -> int | None:
    if desk == CERTIFY:
        return checks.plant(change, mix, rater.id, position, hosts)
    return next(iter(label_checks.unserved(change.session, rater, mix)), None)


def _shuffled_window(
    session: Session, desk: Desk, rater: Rater, pool: str, mix: Mix
) -> deque[Row[*tuple[Any, ...]]]:
    found = session.connection().execute(_window(desk), asking(rater, pool))
    # An answer that completes a quorum moves the results at once, so those tasks lead.
    return deque(sorted(found, key=lambda task: (task.rank, task.owed > 1, mix.chance(task.id))))


def set_label_tiers(change: Change, tiers: Mapping[int, int]) -> None:
    """Serve items of a higher tier first. Items that are not named go back to tier 0."""
    tasks.catch_up(change, LABEL)
    connection = change.session.connection()
    ranked = select(col(Task.item_id), col(Task.rank)).where(
        col(Task.study_id) == change.study.id, col(Task.rank) != 0
    )
    old: dict[Any, int] = {item_id: -rank for item_id, rank in connection.execute(ranked)}
    moved: dict[int, list[int]] = {}
    for item_id in old.keys() | tiers.keys():
        if (tier := int(tiers.get(item_id, 0))) != old.get(item_id, 0):
            moved.setdefault(tier, []).append(int(item_id))
    for tier, item_ids in moved.items():
        for batch in batches(item_ids):
            connection.execute(update(Task).where(col(Task.item_id).in_(batch)).values(rank=-tier))
