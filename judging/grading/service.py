"""Sets up a grading, reads its verdicts, and hands its referred items to the Label queue."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, literal, select
from sqlmodel import Session, col

from access.names import problem
from access.scope import SHELL, Role, Scope, requires
from annotation import ambiguity, label_requests, versions
from annotation.items import NewItem, add_items, item_ids, stored_row
from annotation.policies import NewPolicy, add_policies, principal, wording_hash
from db.bulk import insert_rows
from db.errors import EvenhandError, Forbidden
from db.tables.core import Item, Policy
from db.tables.jobs import Job
from db.tables.remedies import GradedItem, Grading
from judging.grading.work import KIND
from judging.jobs import service as jobs
from judging.judges.judge import Judge, record
from judging.runs.estimate import Estimate, priced
from judging.spending import spent
from judging.spending.limits import LimitChanges, changed
from metrics.terms import BASE, OWED, VERDICTS
from metrics.votes import OUTCOMES, REFERRED

COLUMNS = ("item_id", "verdict", "votes", "label")
# The source of the items that are handed to the Label queue.
SOURCE = "referred"


@dataclass(frozen=True)
class Grader:
    """A judge, its wordings of the policy `base` in the order of asking, and how many must agree."""

    judge: Judge
    wordings: tuple[str, ...]
    needed: int
    base: str


@dataclass(frozen=True)
class Batch:
    """Items that were checked. `name` follows from them and the grader, so the same command resumes."""

    items: Iterable[NewItem]
    name: str
    count: int
    characters: int


def checked(grader: Grader, items: Iterable[NewItem]) -> Batch:
    """`items` are gone through here and again when they are stored."""
    digest = hashlib.sha256(json.dumps([grader.judge.columns(), grader.wordings, grader.needed]).encode())
    count = characters = 0
    for row in _rows(items):
        digest.update(json.dumps([row["key"], row["text"], row["meta"]]).encode())
        count, characters = count + 1, characters + len(row["text"])
    if not count:
        raise EvenhandError("The files hold no items to grade.")
    return Batch(items, f"Grading {digest.hexdigest()[:12]}", count, characters)


@requires(Role.RESEARCHER)
def estimate(scope: Scope, grader: Grader, batch: Batch, limits: LimitChanges | None = None) -> Estimate:
    """The most calls that are still to make. Fewer are made, as a panel stops once its outcome is settled."""
    size = len(grader.wordings)
    with scope.read() as session:
        job, calls = _job(session, scope, batch), size * batch.count
        if job:
            left = select(func.sum(size - func.length(GradedItem.votes))).filter_by(outcome=OWED)
            calls = session.scalar(left.join(Grading).filter_by(job_id=job.id)) or 0
        used = spent.used(session, job) if job else 0.0
    chosen = changed(job.limits if job else {}, limits, [grader.judge.model])
    characters = batch.characters / batch.count + sum(map(len, grader.wordings)) / size
    return priced(batch.count, calls, characters, grader.judge, chosen, used)


@requires(Role.RESEARCHER)
def prepare(scope: Scope, grader: Grader, batch: Batch, limits: LimitChanges | None = None) -> int:
    """Store the items to grade, unless they are stored already, and return the job's id. No call is made."""
    model = grader.judge.model
    if model.is_function and scope.actor is not SHELL:
        raise Forbidden("A Python function can judge from the command line only.")
    with scope.change(bump=False) as change:
        if job := _job(change.session, scope, batch):
            jobs.move(change, job, [model])
            jobs.set_limits(job, limits)
            return job.id
        job, judge = (
            jobs.create(change, KIND, batch.name, [model], limits),
            record(change, **grader.judge.columns()),
        )
        rule: dict[str, Any] = {"wordings": list(grader.wordings), "needed": grader.needed}
        grading = change.insert(Grading(study_id=scope.study_id, job_id=job.id, judge_id=judge.id, **rule))
        fresh = {"grading_id": grading.id, "outcome": OWED, "votes": ""}
        rows = (row | fresh | {"number": number} for number, row in enumerate(_rows(batch.items)))
        insert_rows(change.session, GradedItem, rows)
        return job.id


@requires(Role.RESEARCHER)
def results(scope: Scope, job_id: int, grader: Grader) -> list[tuple[str, str, str, str | None]]:
    """A row of `COLUMNS` for each settled item.

    `label` is people's gold for one that was referred, under the remedy's own base policy.
    """
    with scope.read() as session:
        own = _items_of(session, scope, job_id)
        same = (col(Item.key) == GradedItem.key) & (col(Item.text) == GradedItem.text)
        queued = select(col(Item.id)).join(GradedItem, same).where(own, col(GradedItem.outcome) == REFERRED)
        queued = queued.where(col(Item.study_id) == scope.study_id)
        base = literal(_base_id(session, scope, grader))
        labelled = ambiguity.statuses(session, scope.study(session), queued, lambda _: base)["gold"].dropna()
        keys = session.connection().execute(queued.add_columns(col(Item.key)))
        gold = {key: labelled.get(item_id) for item_id, key in keys}
        query = select(col(GradedItem.key), col(GradedItem.outcome), col(GradedItem.votes))
        query = query.where(own, col(GradedItem.outcome) != OWED).order_by(col(GradedItem.number))
        return [
            (key, OUTCOMES[outcome], " ".join(VERDICTS[int(vote)] for vote in votes), gold.get(key))
            for key, outcome, votes in session.connection().execute(query)
        ]


@requires(Role.RESEARCHER)
def check_queue(scope: Scope, grader: Grader) -> None:
    """Raise if annotators in this study would label under another policy than the remedy's."""
    with scope.read() as session:
        base = principal(session, scope.study(session)).get(BASE)
    if base and wording_hash(base.text) != wording_hash(grader.base):
        raise EvenhandError(
            "This study's base policy is not the remedy's, so its annotators would answer another question. "
            "Name a new study with --study."
        )


@requires(Role.RESEARCHER)
def refer(scope: Scope, job_id: int, grader: Grader) -> int:
    """Add the referred items to the study, first in its Label queue, and return how many they are."""
    check_queue(scope, grader)
    with scope.change() as change:
        own = _items_of(change.session, scope, job_id)
        referred = change.session.scalars(select(GradedItem).where(own).filter_by(outcome=REFERRED)).all()
        if not referred:
            return 0
        if BASE not in principal(change.session, change.study):
            add_policies(change, [NewPolicy(BASE, grader.base, origin="remedy")])
        known = select(col(Item.key)).join(GradedItem, col(Item.key) == GradedItem.key)
        known = known.where(own, col(Item.study_id) == scope.study_id, col(Item.text) == GradedItem.text)
        present = set(change.session.scalars(known))
        new = (item for item in referred if item.key not in present)
        add_items(change, (NewItem(item.key, item.text, source=SOURCE, meta=item.meta) for item in new))
        ids = item_ids(change)
        wanted = [ids[item.key] for item in referred]
        if label_requests.add(change, [wanted], wanted):
            change.log("asked for labels", f"{len(wanted):,} items that a panel referred")
        return len(wanted)


@requires(Role.RESEARCHER)
def forget(scope: Scope, job_id: int) -> None:
    """Delete the grading with its items and replies. Items that were handed to the study stay."""
    with scope.change(bump=False) as change:
        if (job := jobs.get(change.session, scope.study_id, job_id)).kind != KIND:
            raise EvenhandError(f"{job.name} is not a grading.")
        jobs.remove(change, job)


def _rows(items: Iterable[NewItem]) -> Iterator[dict[str, Any]]:
    """Each item once, checked as an import would check it."""
    seen: dict[str, str] = {}
    for item in items:
        row = stored_row(item)
        if row["key"] not in seen:
            seen[row["key"]] = row["text_hash"]
            yield {name: row[name] for name in ("key", "text", "meta")}
        elif seen[row["key"]] != row["text_hash"]:
            raise problem(item.where, f"the id {item.key!r} already belongs to an item with another text.")


def _base_id(session: Session, scope: Scope, grader: Grader) -> int:
    """The study's latest base with the text of the remedy's. If it has none, 0, which no label is under."""
    wanted = wording_hash(grader.base)
    ids = (version.rated_as_id for version in reversed(versions.listed(session, scope.study_id)))
    return next((id_ for id_ in ids if session.get_one(Policy, id_).text_hash == wanted), 0)


def _job(session: Session, scope: Scope, batch: Batch) -> Job | None:
    return session.scalar(select(Job).filter_by(study_id=scope.study_id, kind=KIND, name=batch.name))


def _items_of(session: Session, scope: Scope, job_id: int) -> Any:
    job = jobs.get(session, scope.study_id, job_id)
    return col(GradedItem.grading_id) == session.scalar(select(col(Grading.id)).filter_by(job_id=job.id))
