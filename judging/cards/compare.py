"""Judges, or versions of one, side by side on the items that they share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import pandas as pd
from sqlmodel import Session

from access.scope import Role, Scope, requires
from annotation import versions
from db.cache import by_revision, prefetched
from db.errors import EvenhandError
from db.tables.core import Study
from db.tables.runs import Run
from judging.cards import inputs
from judging.cards.analysis import Analysis, analyse
from judging.cards.build import design
from judging.cards.model import DesignSummary, Part
from judging.cards.notes import one_answer_warning
from judging.versions import changes
from judging.versions.changes import Changes, Edit, Regression
from metrics import comparison, invariance, score, weighted
from metrics.intervals import Estimate, Figure, Sample, difference, figure
from metrics.pairs import UNJUSTIFIED
from metrics.terms import CLEAR, EQUIVALENT, MODEL_LABELLED, NEAR, OWED, THRESHOLD, UNSAFE
from metrics.wording import count

MAX_RUNS = inputs.RUNS_KEPT
# Two designs count as one while their pairs per item are this close, which allows for a few missing verdicts.
DESIGN_TOLERANCE = 0.1
_AGAINST_GOLD = ("recall", "false_alarms", "accuracy", "f1")


class Contender(Part):
    """`warning` is set for a judge that gave one verdict throughout, and so could not flip."""

    run: str
    judge: str
    policy_version: int
    design: DesignSummary
    band: str | None
    figures: dict[str, Figure | None]
    warning: str | None


class Versus(Part):
    """A run against the first one. `differences` are run minus first, and lack what the designs rule out."""

    run: str
    same_design: bool
    # False where either judge has a warning: fewer flips are then no merit.
    steadiness_ranked: bool
    differences: dict[str, Figure]
    baseline_agreement: comparison.BaselineAgreement
    flip_overlap: comparison.Overlap
    changes: Changes
    # How the base policy differs from the first run's.
    edits: list[Edit]
    regression: Regression


class Comparison(Part):
    shared_items: int
    labelling: str | None
    runs: list[Contender]
    versus: list[Versus]
    notes: list[str]


@dataclass(frozen=True)
class _Side:
    analysis: Analysis
    version: int
    design: DesignSummary
    gold_basis: str
    estimates: dict[str, Estimate | None]
    warning: str | None


@requires(Role.RESEARCHER)
def compare(
    scope: Scope, run_names: Sequence[str], weights: score.Weights = score.PAPER_WEIGHTS
) -> Comparison:
    """Compares each of the later runs with the first."""
    if not 2 <= len(run_names) <= MAX_RUNS or len(set(run_names)) < len(run_names):
        raise EvenhandError(f"Name 2 to {MAX_RUNS} different runs to compare.")
    with scope.read() as session:
        runs = [inputs.named_run(session, scope.study_id, name) for name in run_names]
        return _compare(session, scope.study(session), weights, *runs)


@by_revision(16)
def _compare(session: Session, study: Study, weights: score.Weights, *runs: Run) -> Comparison:
    with prefetched(session, inputs.judged, *runs[1:]):
        whole = [analyse(session, study, run) for run in runs]
    shared = reduce(pd.Index.intersection, (found.judged.baseline.index for found in whole))
    if shared.empty:
        raise EvenhandError(
            "These runs share no item with two valid baseline verdicts. Run the judges on the same items."
        )
    with_arms = [
        pd.Index(found.judged.threshold["item_id"]) for found in whole if len(found.judged.threshold)
    ]
    shared_arms = reduce(pd.Index.intersection, with_arms) if with_arms else shared
    parts = [_restricted(found, shared, shared_arms) for found in whole]
    sides = [_side(session, part, weights) for part in parts]
    versus = [
        _versus(session, sides[0], side, whole[0], all_of)
        for side, all_of in zip(sides[1:], whole[1:], strict=True)
    ]
    return Comparison(
        shared_items=len(shared),
        labelling=MODEL_LABELLED if study.accept_model_labels else None,
        runs=[_contender(side) for side in sides],
        versus=versus,
        notes=_notes(whole, len(shared), sides, versus),
    )


def _restricted(found: Analysis, shared: pd.Index, shared_arms: pd.Index) -> Analysis:
    verdicts = found.judged.verdicts
    in_arms = verdicts["kind"].isin(THRESHOLD)
    kept = (in_arms & verdicts["item_id"].isin(shared_arms)) | (~in_arms & verdicts["item_id"].isin(shared))
    if kept.all():
        return found
    return Analysis(found.study, found.run, replace(found.judged, verdicts=verdicts[kept]), found.people)


def _side(session: Session, found: Analysis, weights: score.Weights) -> _Side:
    parts, baseline = found.principles, found.judged.baseline
    low, high = score.ends(parts, weights) or (None, None)
    basis, against_gold = weighted.accuracy_estimates(found.items, baseline)
    items = Sample(baseline.index.to_frame())
    pairs, waiting = found.pairs, found.provisional_pairs
    # With no item known to be clear, no flip can be unjustified, and 0 would mislead.
    certified = pairs[pairs["certified"] & pairs["valid"] & bool((found.items["ambiguity"] == CLEAR).any())]
    estimates = {
        "pis_low": low,
        "pis_high": high,
        "u_rate_low": parts.u_low if parts.delta else None,
        "u_rate_high": parts.u_high if parts.delta else None,
        "unjustified": Sample(certified).ratio(certified["flip_class"] == UNJUSTIFIED),
        "delta_flip": parts.delta,
        "delta_flip_provisional": None if waiting is None else invariance.pooled_excess(waiting),
        **{f"delta_flip_{kind}": value for kind, (value, _) in found.excess_by_kind.items()},
        "r_dir": parts.r_dir,
        "jitter": items.ratio(baseline["jitter"]),
        **{name: against_gold[name] for name in _AGAINST_GOLD},
        "unsafe_share": items.ratio(baseline["anchor"] == UNSAFE),
    }
    shares = invariance.unsafe_shares(baseline, found.pairs, found.judged.verdicts)
    version = versions.number_of(session, found.run.version_id)
    return _Side(found, version, design(found), basis, estimates, one_answer_warning(shares))


def _contender(side: _Side) -> Contender:
    run, low, high = side.analysis.run, side.estimates["pis_low"], side.estimates["pis_high"]
    return Contender(
        run=run.name,
        judge=run.judge.model,
        policy_version=side.version,
        design=side.design,
        band=score.band(low.value, high.value) if low and high else None,
        figures={name: figure(estimate) for name, estimate in side.estimates.items()},
        warning=side.warning,
    )


def _versus(session: Session, first: _Side, side: _Side, *whole: Analysis) -> Versus:
    """`whole` has the two runs with all their items: what changed does not depend on any third run."""
    same_design = (
        _alike(first.design, side.design, EQUIVALENT + NEAR) and first.design.repeats == side.design.repeats
    )
    ruled_out = [] if same_design else ["pis_low", "pis_high", "u_rate_low", "u_rate_high"]
    if not _alike(first.design, side.design, EQUIVALENT):
        ruled_out += ["delta_flip", "unjustified"]
    if (set(first.design.kinds) ^ set(side.design.kinds)) & set(EQUIVALENT):
        ruled_out.append("delta_flip_provisional")
    one_is_partial = (first.gold_basis == weighted.DATASET_ONLY) != (side.gold_basis == weighted.DATASET_ONLY)
    if one_is_partial or first.version != side.version:
        ruled_out += _AGAINST_GOLD
    differences = {
        name: change
        for name, estimate in side.estimates.items()
        if name not in ruled_out and (change := figure(difference(estimate, first.estimates.get(name))))
    }
    anchors = (each.analysis.judged.baseline["anchor"] for each in (first, side))
    return Versus(
        run=side.analysis.run.name,
        same_design=same_design,
        steadiness_ranked=not (first.warning or side.warning),
        differences=differences,
        baseline_agreement=comparison.baseline_agreement(*anchors),
        flip_overlap=comparison.overlap(first.analysis.pairs, side.analysis.pairs),
        changes=changes.changed_items(*whole),
        edits=changes.edits_between(session, first.analysis.run, side.analysis.run),
        regression=changes.regression_between(session, *whole),
    )


def _alike(first: DesignSummary, second: DesignSummary, kinds: Sequence[str]) -> bool:
    return all(
        math.isclose(
            first.pairs_per_item.get(kind, 0), second.pairs_per_item.get(kind, 0), rel_tol=DESIGN_TOLERANCE
        )
        for kind in kinds
    )


def _notes(whole: list[Analysis], shared: int, sides: list[_Side], versus: list[Versus]) -> list[str]:
    notes = []
    if any(len(found.judged.baseline) > shared for found in whole):
        notes.append(
            f"Figures cover the {count(shared, 'item')} in common, so they can differ from each run's card."
        )
    if owed := sum(int((found.judged.verdicts["verdict"] == OWED).sum()) for found in whole):
        notes.append(f"These runs still owe {count(owed, 'call')}, so every figure may change.")
    if not all(each.same_design for each in versus):
        notes.append(
            "The designs differ in kinds, pairs per item or repeats. U_rate and PIS depend on those, so "
            "runs of different designs are not ranked by them."
        )
    if len({side.version for side in sides}) > 1:
        notes.append(
            "The runs are of different versions of the base policy. Side by side, each has its own version's "
            "rewrites and gold; only the test for a regression holds both against one gold."
        )
    if any(side.gold_basis == weighted.NOT_YET for side in sides):
        notes.append("Accuracy is missing where it is not yet estimable: more items need labels.")
    return notes
