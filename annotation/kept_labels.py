"""Labels from one version of the base policy to the next: kept on purpose, or refused."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, func, insert, literal, null, select
from sqlmodel import col

from access.names import person_key, problem
from access.scope import Change
from annotation import check_items, effective, versions
from annotation.answers import NewAnswer
from annotation.bases import base_of
from db.tables.core import BaseVersion, Gold, Item, Label, Rater


def keep_labels(change: Change, old: BaseVersion, new: BaseVersion) -> tuple[int, int]:
    """Copy the labels and adjudicated verdicts of `old` to `new`, marked as kept, and count them.

    The known labels of check items are kept with them.
    """

    def under_old(_: Any) -> ColumnElement[Any]:
        return literal(old.rated_as_id)

    def copy(table: Any, current: ColumnElement[bool], **changed: Any) -> int:
        given = change.stamp() | {"base_id": new.rated_as_id}
        values = {column.name: column for column in table.__table__.columns if column.name != "id"}
        values |= {name: literal(value, values[name].type) for name, value in given.items()}
        values |= changed | {"kept_from": func.coalesce(table.kept_from, old.number)}
        # An item with a base policy of its own is not touched by the study's versions.
        moved = base_of(change.study.id, table.item_id) == new.rated_as_id
        rows = select(*values.values()).filter_by(study_id=change.study.id).where(current, moved)
        copied = insert(table).from_select(list(values), rows.order_by(table.id))
        return change.session.connection().execute(copied.execution_options(preserve_rowcount=True)).rowcount

    check_items.carry_over(change, old.rated_as_id)
    labels = copy(Label, effective.is_current(Label, under=under_old), seconds=null())
    return labels, copy(Gold, effective.is_current_gold(under=under_old))


def check_labels_are_new(change: Change, labels: Iterable[NewAnswer]) -> None:
    """Refuse labels that name no version if any repeats one of an earlier version: it may be an old file."""
    *earlier, present = versions.listed(change.session, change.study.id)
    query = (
        select(col(Item.key), col(Rater.key), col(Label.label), col(Label.base_id))
        .join_from(Label, Item)
        .join(Rater, col(Rater.id) == Label.rater_id)
        .where(col(Label.study_id) == change.study.id)
        .where(base_of(change.study.id, Label.item_id) == present.rated_as_id)
    )
    numbers: dict[Any, int] = {version.rated_as_id: version.number for version in (*earlier, present)}
    latest: dict[tuple[str, ...], int] = {}
    for *given, base_id in change.session.connection().execute(query.where(col(Label.base_id).in_(numbers))):
        latest[*given] = max(numbers[base_id], latest.get(tuple(given), 0))
    for label in labels:
        number = latest.get((label.subject, person_key(label.rater), label.values["label"]), present.number)
        if number < present.number:
            raise problem(
                label.where,
                f"{label.rater!r} gave this label under version {number} of the base policy, and old labels "
                f"do not carry over. If these were given afresh under version {present.number}, say so with "
                f"--policy-version {present.number}, or in a policy_version column.",
            )
