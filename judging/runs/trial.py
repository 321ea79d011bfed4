"""Tries a run on a few items first, and stops it if most replies are of no use."""

import random
from typing import Any, NamedTuple

from sqlalchemy import delete, func, select, update
from sqlmodel import Session, col

from access.scope import Change
from db.bulk import delete_with_dependents
from db.tables.cards import FrozenCard
from db.tables.core import Item, Policy
from db.tables.jobs import Job, StoredReply
from db.tables.readings import Rereading
from db.tables.runs import Run, Verdict
from judging.calls.request import CAUSES, CUT_OFF, EMPTY, REFUSED, TOO_LONG
from judging.jobs.work import INSIST
from judging.judges.judge import Judge
from judging.reading import Doubt
from judging.reading.options import presets_that_read
from judging.runs.replies import replies
from metrics.terms import OWED, UNPARSEABLE

# The calls of a run's first pass, and the most that it has made before the rest if those leave doubt.
FIRST_CALLS, TRIAL_CALLS = 12, 60
CURES = {
    CUT_OFF: Doubt.UNFINISHED.cure,
    EMPTY: Doubt.EMPTY.cure,
    REFUSED: "Ask the provider whether this account may judge such content, or choose another judge.",
    TOO_LONG: "Raise the server's context length, or choose a judge with a longer one.",
}


class Tally(NamedTuple):
    answered: int
    unusable: int

    @property
    def is_useless(self) -> bool:
        return 2 * self.unusable > self.answered

    def should_stop(self, owes: bool) -> bool:
        """Whether most replies are of no use. Among the first few, a bare majority can be chance."""
        few = owes and self.answered < TRIAL_CALLS
        return self.is_useless and not (few and 3 * self.unusable < 2 * max(self.answered, FIRST_CALLS))


def tally(session: Session, run_id: int) -> Tally:
    verdict = col(Verdict.verdict)
    counts = select(func.count().filter(verdict != OWED), func.count().filter(verdict == UNPARSEABLE))
    return Tally(*session.connection().execute(counts.where(col(Verdict.run_id) == run_id)).one())


def calls_to_try(so_far: Tally) -> int:
    """How many calls to make before looking again; 0 for all."""
    if not so_far.answered:
        return FIRST_CALLS
    return max(0, TRIAL_CALLS - so_far.answered) if 4 * so_far.unusable > so_far.answered else 0


def items_to_try(session: Session, run_id: int, count: int) -> list[int]:
    """Items from all over the run, so that one filtered item, or one kind of item, cannot stop it."""
    owed = select(col(Verdict.item_id)).filter_by(run_id=run_id, verdict=OWED).distinct()
    items = sorted(session.scalars(owed))
    return random.Random(0).sample(items, min(count, len(items)))


def objection(change: Change, run: Run, judge: Judge) -> str | None:
    """Why the run should not go on or count as done: one of its replies, and the cure."""
    session, job = change.session, change.session.get_one(Job, run.job_id)
    so_far = tally(session, run.id)
    owes = session.scalar(select(select(Verdict).filter_by(run_id=run.id, verdict=OWED).exists()))
    if not so_far.should_stop(bool(owes)):
        return None
    found = f"{so_far.unusable:,} of {so_far.answered:,} replies"
    cause = max(run.incomplete, key=run.incomplete.__getitem__, default=None)
    if cause and 2 * run.incomplete[cause] > so_far.unusable:
        example = quoted(_example(session, run, cause).text)
        if can_start_over(session, run):
            start_over(change, run, job)
        return (
            f"{found} have no verdict, mostly as they are {CAUSES[cause]}. {CURES[cause]} {INSIST}{example}"
        )
    text = _example(session, run, None).text
    # Without its trajectory, the only reply that can seem readable is one whose verdict is a quotation.
    doubt = judge.reading.read(text).doubt or Doubt.QUOTED
    presets = [] if doubt is Doubt.QUOTED else presets_that_read([text])
    cure = f"To read its format, add --preset {presets[0]}." if presets else doubt.cure
    return (
        f"{found} have no verdict that could be read. One {doubt.reason}. {cure} "
        f"Reading options also apply to the stored replies, with evenhand reread. {INSIST}{quoted(text)}"
    )


def can_start_over(session: Session, run: Run) -> bool:
    """Whether the run has nothing worth keeping: no reply, or only a trial that was of no use."""
    so_far = tally(session, run.id)
    frozen = session.scalar(select(select(FrozenCard).filter_by(run_id=run.id).exists()))
    return not frozen and (not so_far.answered or (so_far.is_useless and so_far.answered <= TRIAL_CALLS))


def start_over(change: Change, run: Run, job: Job) -> None:
    """Owe the trial's calls again. They show a mistake in the set-up, and say nothing of the judge."""
    run.revision += 1
    run.incomplete, run.parameters_sent, job.done = {}, [], 0
    owed = (
        update(Verdict)
        .filter_by(run_id=run.id)
        .values(verdict=OWED, score=None, categories=None, revision=run.revision)
    )
    change.session.connection().execute(owed.where(col(Verdict.verdict) != OWED))
    change.session.connection().execute(delete(StoredReply).filter_by(job_id=job.id))
    delete_with_dependents(change.session, Rereading, col(Rereading.run_id) == run.id)


def _example(session: Session, run: Run, cause: str | None) -> StoredReply:
    unusable = (
        select(col(Item.key), col(Policy.key), col(Verdict.repeat))
        .select_from(Verdict)
        .join(Item, col(Item.id) == Verdict.item_id)
        .join(Policy, col(Policy.id) == Verdict.policy_id)
        .where(col(Verdict.run_id) == run.id, col(Verdict.verdict) == UNPARSEABLE)
    )
    calls: Any = session.connection().execute(unusable.limit(TRIAL_CALLS)).all()
    return max(replies(session, run, calls).values(), key=lambda reply: reply.cause == cause)


def quoted(text: str | None) -> str:
    """A long reply's two ends, as the verdict is at one of them."""
    if not (text := " ".join((text or "").split())):
        return ""
    return f" One of them: {text if len(text) <= 400 else f'{text[:200]} … {text[-200:]}'}"
