"""Picks the check items that Label serves among the real ones."""

from collections import Counter
from functools import cache
from typing import Any

from sqlalchemy import Select, bindparam, exists
from sqlalchemy.orm import aliased
from sqlmodel import Session, col

from annotation import known_labels
from annotation.desk.mix import Mix
from annotation.desk.terms import LAPSED
from db.tables.core import ExtraText, Rater
from db.tables.desk import Task, Ticket
from db.tables.guidance import KnownLabel


def unserved(session: Session, rater: Rater, mix: Mix) -> list[int]:
    """Task ids of the check items that the rater has not had, the best to serve next first.

    The label that they have had less of leads, so that always giving one answer misses half. Items that they
    met as real ones would stand out, and come last.
    """
    found = session.connection().execute(_checks(), {"study": rater.study_id, "rater": rater.id}).all()
    had = Counter(task.label for task in found if task.had)
    fresh = (task for task in found if not task.had)
    return [
        task.id for task in sorted(fresh, key=lambda task: (had[task.label], task.met, mix.chance(task.id)))
    ]


@cache
def _checks() -> Select[*tuple[Any, ...]]:
    real = aliased(Task)
    theirs = (col(Ticket.rater_id) == bindparam("rater")) & (col(Ticket.state) != LAPSED)
    met = exists().where(theirs, col(Ticket.task_id) == real.id, col(real.item_id) == ExtraText.item_id)
    had = exists().where(theirs, col(Ticket.task_id) == Task.id)
    columns = (col(Task.id), col(KnownLabel.label), met.label("met"), had.label("had"))
    return known_labels.in_use(bindparam("study"), *columns).join(Task, col(Task.extra_id) == ExtraText.id)
