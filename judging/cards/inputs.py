"""Reads what a card is made from: what a judge answered, and what people said."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sqlalchemy import Select, String, case, cast, func, select
from sqlmodel import Session, col

from annotation import ambiguity, certification, standing
from db.bulk import frame
from db.errors import EvenhandError
from db.tables.cards import LabelPriority
from db.tables.core import Item, Label, Policy, Rating, Run, Study, Verdict
from judging.cards.memo import Memo
from metrics import pairs, selection
from metrics.terms import GRADES, KINDS, LABELS

RUNS_KEPT = 8
STUDIES_KEPT = 4


@dataclass(frozen=True, eq=False)
class Judged:
    """A run's verdicts, and all that follows from them without any rating or label. See `metrics.pairs`."""

    verdicts: pd.DataFrame
    policies: pd.DataFrame

    @cached_property
    def baseline(self) -> pd.DataFrame:
        return pairs.baselines(self.verdicts)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return pairs.pairs(self.verdicts, self.baseline)

    @cached_property
    def threshold(self) -> pd.DataFrame:
        return pairs.threshold_pairs(self.verdicts)


@dataclass(frozen=True, eq=False)
class People:
    """A study's standing answers, and what they make of its items and policies (indexed by id)."""

    items: pd.DataFrame
    policies: pd.DataFrame
    ratings: pd.DataFrame
    labels: pd.DataFrame
    raters: pd.DataFrame


_judged: Memo[Judged] = Memo(RUNS_KEPT)
_people: Memo[People] = Memo(STUDIES_KEPT)
_items: Memo[pd.DataFrame] = Memo(STUDIES_KEPT)


def identity(session: Session, row: Study | Run) -> Hashable:
    """Tells a row from any other in this process, even one that reuses the id of a deleted row."""
    return session.connection().engine.url, row.id, row.created_at


def named_run(session: Session, study_id: int, name: str) -> Run:
    runs = session.scalars(select(Run).where(col(Run.study_id) == study_id).order_by(col(Run.id))).all()
    for run in runs:
        if run.name == name.strip():
            return run
    advice = f"Its runs: {', '.join(run.name for run in runs)}." if runs else "Start one, or import verdicts."
    raise EvenhandError(f"This study has no run {name!r}. {advice}")


def judged(session: Session, run: Run) -> Judged:
    return _judged.get(identity(session, run), run.revision, lambda: read_judged(session, run))


def people(session: Session, study: Study) -> People:
    return _people.get(identity(session, study), study.revision, lambda: read_people(session, study))


def items(session: Session, study: Study, as_of: int | None = None) -> pd.DataFrame:
    """key, source, label, ambiguous and text_hash, by id."""
    if as_of is not None:
        return _read_items(session, study, as_of)
    version = items_version(session, study)
    return _items.get(identity(session, study), version, lambda: _read_items(session, study, None))


def items_version(session: Session, study: Study) -> int | None:
    """Items are only ever added, so the revision of the newest one stands for them all."""
    return session.scalar(select(func.max(Item.revision)).where(col(Item.study_id) == study.id))


def read_judged(session: Session, run: Run, as_of: int | None = None) -> Judged:
    query = select(col(Verdict.item_id), col(Verdict.policy_id), col(Verdict.repeat), col(Verdict.verdict))
    verdicts = _integers(
        session, query.where(col(Verdict.run_id) == run.id, standing.by_revision(Verdict, as_of))
    )
    policies = _policies(session, run.study_id)
    place = policies.index.get_indexer(pd.Index(verdicts["policy_id"]))
    verdicts["kind"] = policies["kind"].array.take(place)
    verdicts["wording"] = policies["rated_as_id"].to_numpy()[place]
    return Judged(verdicts, policies.take(np.unique(place)))


def read_people(session: Session, study: Study, as_of: int | None = None) -> People:
    ratings, labels = (
        _answers(session, Rating, GRADES, study, as_of),
        _answers(session, Label, LABELS, study, as_of),
    )
    policies = _policies(session, study.id)
    policies["status"] = certification.decide(ratings, policies["rated_as_id"], study.quorum)["status"]

    own = items(session, study, as_of)
    place = own.index.get_indexer(pd.Index(labels["item_id"]))
    tallied = own.assign(
        **{name: np.bincount(place[labels["label"] == name], minlength=len(own)) for name in LABELS},
        adjudicated=standing.adjudicated(session, study, as_of)
        .set_index("item_id")["label"]
        .reindex(own.index),
    )
    steps = selection.milestones(labels, study.quorum)
    unlabelled = {"needed": study.quorum, "full_at": selection.NEVER, "split_at": selection.NEVER}
    decided = tallied.join(ambiguity.decide(tallied, study.quorum)).assign(
        **{name: steps[name].reindex(own.index, fill_value=fill) for name, fill in unlabelled.items()},
        favoured=_favoured(session, study, as_of).reindex(own.index, fill_value=0),
    )
    return People(decided, policies, ratings, labels, standing.raters(session, study, as_of))


def priorities(session: Session, study: Study, as_of: int | None = None) -> pd.DataFrame:
    """id, item_id and priority: every priority that the label order ever gave."""
    query = select(col(LabelPriority.id), col(LabelPriority.item_id), col(LabelPriority.priority))
    own = col(LabelPriority.study_id) == study.id
    return _integers(session, query.where(own, standing.by_revision(LabelPriority, as_of)))


def _favoured(session: Session, study: Study, as_of: int | None) -> pd.Series:
    """Each item's highest priority, but for those given since the last label, which steered nobody."""
    newest = select(func.max(Label.revision)).where(col(Label.study_id) == study.id)
    last_label = session.scalar(newest.where(standing.by_revision(Label, as_of))) or 0
    return priorities(session, study, last_label).groupby("item_id")["priority"].max()


def _answers(
    session: Session, table: standing.AnswerTable, words: tuple[str, ...], study: Study, as_of: int | None
) -> pd.DataFrame:
    """`standing.answers` without the timings, which lets it travel as integers."""
    names, codes = standing.VALUES[table], {word: code for code, word in enumerate(words)}
    query = select(
        *(getattr(table, name) for name in ("id", standing.SUBJECT[table], "rater_id")),
        *(case(codes, value=getattr(table, name)).label(name) for name in names),
    )
    found = _integers(
        session, query.where(col(table.study_id) == study.id, standing.stands(table, study, as_of))
    )
    said = {name: pd.Categorical.from_codes(found[name], pd.Index(words)) for name in names}
    return found.assign(**said).sort_values("id", ignore_index=True)


def _read_items(session: Session, study: Study, as_of: int | None) -> pd.DataFrame:
    query = select(
        *(getattr(Item, name) for name in ("id", "key", "source", "label", "ambiguous", "text_hash"))
    )
    query = query.where(col(Item.study_id) == study.id, standing.by_revision(Item, as_of))
    # In the order of writing: left to itself, SQLite hops about the table in the order of the hashes.
    found = frame(session, query.order_by(col(Item.revision)))
    texts = dict.fromkeys(("key", "source", "label", "text_hash"), "str")
    return found.astype(texts | {"id": "int64", "ambiguous": "float64"}).set_index("id").sort_index()


def _policies(session: Session, study_id: int) -> pd.DataFrame:
    query = select(*(getattr(Policy, name) for name in ("id", "key", "kind", "rated_as_id", "text_hash")))
    found = frame(session, query.where(col(Policy.study_id) == study_id))
    found = found.astype({"id": "int64", "rated_as_id": "int64", "key": "str", "text_hash": "str"})
    return found.assign(kind=pd.Categorical(found["kind"], list(KINDS))).set_index("id").sort_index()


def _integers(session: Session, query: Select) -> pd.DataFrame:
    """Each column comes as one string: several times faster than a Python object for each of 500,000 rows."""
    columns = query.selected_columns
    packed = query.with_only_columns(
        *(func.aggregate_strings(cast(column, String), ",") for column in columns)
    )
    texts = session.connection().execute(packed).one()
    arrays = (np.fromstring(text or "", dtype=np.int64, sep=",") for text in texts)
    return pd.DataFrame(dict(zip(columns.keys(), arrays, strict=True)))
