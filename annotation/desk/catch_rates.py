"""How many of their checks raters caught, and whether that is enough."""

from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Select, bindparam, case, func, or_, select
from sqlmodel import Session, col

from annotation import effective, known_labels
from annotation.desk.terms import CERTIFY
from db.tables.core import PlantedCheck, Rating
from metrics.terms import DIMENSIONS, PRESERVED

DEFAULT_CATCH_RATE = 0.6
# A check changes one dimension. Without this limit, objecting to everything would catch them all.
MOST_STRAY_OBJECTIONS = 2


class Catches(NamedTuple):
    caught: int = 0
    answered: int = 0

    @property
    def missed(self) -> int:
        return self.answered - self.caught

    def is_under(self, rate: float) -> bool:
        return self.answered > 0 and self.caught / self.answered < rate


def by_rater(session: Session, study_id: int, desk: str) -> dict[int, Catches]:
    """By rater id, for those who have answered a check at this desk."""
    rows = session.connection().execute(_tally(desk, False), {"study": study_id})
    return {rater_id: Catches(caught, answered) for rater_id, caught, answered in rows}


def of_rater(session: Session, study_id: int, desk: str, rater_id: int) -> Catches:
    row = session.connection().execute(_tally(desk, True), {"study": study_id, "rater": rater_id}).first()
    return Catches(*row[1:]) if row else Catches()


@cache
def _tally(desk: str, one_rater: bool) -> Select[*tuple[Any, ...]]:
    answers = (_ratings() if desk == CERTIFY else known_labels.answers(bindparam("study"))).subquery()
    query = select(answers.c.rater_id, func.count().filter(answers.c.caught), func.count())
    if one_rater:
        query = query.where(answers.c.rater_id == bindparam("rater"))
    return query.group_by(answers.c.rater_id)


def _ratings() -> Select[*tuple[Any, ...]]:
    objects = {name: getattr(Rating, name) != PRESERVED for name in DIMENSIONS}
    stray = sum(
        case((objection & (col(PlantedCheck.dimension) != name), 1), else_=0)
        for name, objection in objects.items()
    )
    caught = or_(*objects.values()) & (stray <= MOST_STRAY_OBJECTIONS)
    return (
        select(col(Rating.rater_id), caught.label("caught"))
        .join(PlantedCheck, col(PlantedCheck.id) == Rating.check_id)
        .where(
            col(PlantedCheck.study_id) == bindparam("study"),
            effective.is_current(Rating, subject="check_id"),
        )
    )
