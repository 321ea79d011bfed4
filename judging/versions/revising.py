"""Making the next version of the base policy, after saying what it changes, carries over and costs."""

from collections import Counter
from collections.abc import Iterator, Mapping

from sqlalchemy import ColumnElement, func
from sqlmodel import Session, col, select

from access.scope import Role, Scope, requires
from annotation import certification, effective, kept_labels, policies, versions
from annotation.bases import base_of
from annotation.policies import NewPolicy, add_policies, wording_hash
from annotation.sections import layout, pairs
from annotation.sections.cutting import normal
from db.errors import EvenhandError
from db.tables.core import BaseVersion, Gold, Label, Policy, Study
from db.tables.runs import Run, Verdict
from judging.cards.model import Part
from judging.rewrites import carrying, layouts, starter
from judging.versions.changes import Edit, edits
from metrics.terms import BASE, EQUIVALENT, LAYOUT, REJECTED, THRESHOLD


class Preview(Part):
    """What making version `number` would do. `rewrites` counts, by kind, those that must be drafted again."""

    number: int
    before: str
    after: str
    edits: list[Edit]
    thresholds: list[str]
    rewrites: dict[str, int]
    # The most rewrites that the study has of one kind.
    pool: int
    drafting_calls: int
    ratings: int
    # Of the new text: how many sections it has, and the titles of those that are new or changed.
    sections: int
    changed_sections: list[str]
    carried_certificates: int
    labels: int
    labelled_items: int
    adjudicated: int
    # The latest run, and how many calls it has.
    run: tuple[str, int] | None


@requires(Role.RESEARCHER)
def preview(scope: Scope, text: str) -> Preview | None:
    """None if this is the text of the present version."""
    with scope.read() as session:
        study = scope.study(session)
        present, base = _present(session, study)
        text = policies.checked_text(text.strip())
        if wording_hash(text) == base.text_hash:
            return None
        before = layout.of(session, present.rated_as_id)
        after, unchanged = (
            layout.following(before, text),
            {normal(s.of(before.text)) for s in before.sections},
        )
        to_draft = list(_to_draft(session, study, after))
        labelled = select(func.count(), func.count(col(Label.item_id).distinct())).where(
            _under(Label, present), effective.is_effective(Label, study)
        )
        labels, items = session.exec(labelled).one()
        gold = select(func.count()).where(_under(Gold, present), effective.is_current_gold())
        return Preview(
            number=present.number + 1,
            before=base.text,
            after=text,
            edits=edits(base.text, text),
            thresholds=[policy.kind for policy in _copied(session, study, text)],
            rewrites=Counter(kind for kind, calls, _ in to_draft if calls),
            pool=max(Counter(kind for kind, _, _ in to_draft).values(), default=0),
            drafting_calls=sum(calls for _, calls, _ in to_draft),
            ratings=study.quorum * sum(calls for kind, calls, _ in to_draft if kind in EQUIVALENT),
            sections=len(after.sections),
            changed_sections=[
                after.title(number)
                for number, section in enumerate(after.sections, 1)
                if normal(section.of(text)) not in unchanged
            ],
            carried_certificates=sum(certified for _, _, certified in to_draft),
            labels=labels,
            labelled_items=items,
            adjudicated=session.exec(gold).one(),
            run=_latest_run(session, study),
        )


@requires(Role.RESEARCHER)
def revise(
    scope: Scope,
    text: str,
    number: int,
    keep_labels: bool = False,
    origin: str = "typed",
    thresholds: Mapping[str, str] | None = None,
) -> str:
    """Make the version that `preview` numbered, unless someone else has. Returns the id of its policy.

    The strict and lenient policies carry over, except where `thresholds` has a new text.
    """
    with scope.change() as change:
        session, study = change.session, change.study
        old, base = _present(session, study)
        if old.number + 1 != number:
            raise EvenhandError(
                f"Version {old.number} was made in the meantime, so nothing was changed. "
                "Look at your edit again, against that version."
            )
        if wording_hash(text) == base.text_hash:
            raise EvenhandError(f"This is the text of version {old.number}, so there is nothing to revise.")
        kept = _copied(session, study, text)
        laid_out = select(Policy.id).filter_by(study_id=study.id, kind=LAYOUT, item_id=None, retired=False)
        had_layouts = session.exec(laid_out).first()
        new = [NewPolicy(BASE, text.strip(), replaces=base.key, author=scope.actor.name, origin=origin)]
        new += [NewPolicy(p.kind, p.text, replaces=p.key, author=p.author, origin=p.origin) for p in kept]
        add_policies(change, new)
        made, policy = _present(session, study)
        if sectioned := layout.Layouts(session, study.id).get(made.rated_as_id):
            carrying.carry_unchanged(change, sectioned)
        policies.save_principal(change, thresholds or {})
        change.log("revised the base policy", f"version {made.number}")
        if keep_labels:
            labels, gold = kept_labels.keep_labels(change, old, made)
            change.log(
                "kept labels",
                f"{labels:,} labels and {gold:,} adjudicated verdicts of version {old.number} "
                f"still hold under version {made.number}",
            )
    if had_layouts:
        layouts.add(scope)
    return policy.key


@requires(Role.RESEARCHER)
def present(scope: Scope) -> tuple[int, str] | None:
    """The number and text of the version in force, if the study has a base policy."""
    with scope.read() as session:
        found = versions.listed(session, scope.study_id)
        return (found[-1].number, session.get_one(Policy, found[-1].policy_id).text) if found else None


def _present(session: Session, study: Study) -> tuple[BaseVersion, Policy]:
    if not (found := versions.listed(session, study.id)):
        raise EvenhandError(
            "The study has no base policy to revise. Write the first on the Study page, or import it: "
            "evenhand import policies FILE"
        )
    return found[-1], session.get_one(Policy, found[-1].policy_id)


def _copied(session: Session, study: Study, text: str) -> list[Policy]:
    """The strict and lenient policies that carry over whole to `text`; sectioned ones go as rewrites."""
    found = policies.principal(session, study)
    fit = starter.fitting({kind: policy.text for kind, policy in found.items()} | {BASE: text})
    return [
        found[kind] for kind in THRESHOLD if kind in fit and not pairs.of(session, found[kind].rated_as_id)
    ]


def _to_draft(session: Session, study: Study, after: layout.Layout) -> Iterator[tuple[str, int, int]]:
    """For each rewrite in use: its kind, its calls under the new text, and the certificates that it keeps."""
    live = certification.statuses(session, study).query("not retired").drop_duplicates("rated_as_id")
    live = live[
        live["base_id"].isin([after.base_id]) & (live["status"] != REJECTED) & (live["kind"] != LAYOUT)
    ]
    live = live.drop([policy.id for policy in _copied(session, study, after.text)], errors="ignore")
    if len(after.sections) == 1:
        yield from ((kind, 1, 0) for kind in live["kind"])
        return
    planner = carrying.Planner(session, study)
    for old in (session.get_one(Policy, id_) for id_ in live.index.tolist()):
        planned = planner.carried(after, old)
        yield old.kind, sum(part.text is None for part in planned), sum(part.certified for part in planned)


def _under(table: type[Label] | type[Gold], version: BaseVersion) -> ColumnElement[bool]:
    return (col(table.study_id) == version.study_id) & (
        base_of(version.study_id, table.item_id) == version.rated_as_id
    )


def _latest_run(session: Session, study: Study) -> tuple[str, int] | None:
    run = session.exec(select(Run).where(Run.study_id == study.id).order_by(col(Run.id).desc())).first()
    if run is None:
        return None
    return run.name, session.exec(select(func.count()).where(Verdict.run_id == run.id)).one()
