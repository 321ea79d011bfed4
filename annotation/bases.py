"""Which base policy applies to an item: the latest version of its own, else the latest of the study's.

A base is identified by its wording, a `rated_as_id`, so what was made under a text holds wherever that text
applies. The rule is here twice, for SQL and for lookups in memory, and nowhere else.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import ColumnElement, Select, case, func, select
from sqlmodel import Session, col

from db.tables.core import BaseVersion

if TYPE_CHECKING:
    import pandas as pd

K = TypeVar("K")
V = TypeVar("V")
# Takes a column of item ids, and gives the base that each one's labels are to be read under.
Under = Callable[[Any], ColumnElement[Any]]


class Bases(dict[K | None, V]):
    """Bases by item, with the study's under None. `bases[item]` is the one that applies, or None."""

    def __missing__(self, item: K | None) -> V | None:
        return self.get(None)

    def of_each(self, items: "pd.Series") -> "pd.Series":
        """The base of each of these items, without a lookup in Python for each."""
        own = {item: base for item, base in self.items() if item is not None}
        return items.map(own).where(items.isin(own), self[None])


def in_force(session: Session, study_id: int, column: Any = BaseVersion.rated_as_id) -> Bases[int, int]:
    """The bases that apply now, by item id. `column` picks what stands for each."""
    query = select(col(BaseVersion.item_id), column).where(col(BaseVersion.study_id) == study_id)
    return Bases(session.connection().execute(query.order_by(col(BaseVersion.id))).all())


def base_of(
    study_id: Any, item_id: Any, as_of: Any = None, version_id: int | None = None
) -> ColumnElement[Any]:
    """The base that applies to the item, now or at revision `as_of`, as SQL. Null if there is none.

    With `version_id`, later versions of the study's base policy are passed over.
    """
    versions = select(col(BaseVersion.rated_as_id)).filter_by(study_id=study_id).correlate_except(BaseVersion)
    if as_of is not None:
        versions = versions.where(col(BaseVersion.revision) <= as_of)
    latest = versions.order_by(col(BaseVersion.id).desc()).limit(1)
    up_to = latest if version_id is None else latest.where(col(BaseVersion.id) <= version_id)
    own, shared = latest.filter_by(item_id=item_id), up_to.filter_by(item_id=None)
    # Asked once, this spares most studies a lookup for each label.
    any_own = versions.where(col(BaseVersion.item_id).is_not(None)).exists()
    return func.coalesce(case((any_own, own.scalar_subquery())), shared.scalar_subquery())


def as_asked(
    study_id: int, asked: Select[Any], item_id: Any, as_of: int | None = None, version_id: int | None = None
) -> Under:
    """The bases that a run or an audit used, which `asked` selects, and `base_of` for other items.

    `item_id` is the column of `asked` that names the item.
    """
    first = asked.correlate_except(*asked.get_final_froms()).limit(1)
    return lambda item: func.coalesce(
        first.where(item_id == item).scalar_subquery(), base_of(study_id, item, as_of, version_id)
    )
