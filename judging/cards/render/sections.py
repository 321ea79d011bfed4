"""A card's findings as sentences and tables, the same on the page and in every file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from judging.cards.model import Card, HistoryPoint
from judging.cards.render.wording import (
    DIRECTION_NAMES,
    KIND_NAMES,
    count,
    decimal,
    percent,
    points,
    span,
    with_interval,
)
from metrics.pairs import EXPLAINABLE, UNDETERMINED, UNJUSTIFIED
from metrics.slices import Slice
from metrics.terms import AMBIGUOUS, CERTIFIED, CLEAR, IRRELEVANT
from metrics.weighted import COMPLETE, DATASET_ONLY, NOT_YET, WEIGHTED

HISTORY_ROWS = 8
FLIP_MEANINGS = {
    UNJUSTIFIED: "certified rewrite, clear item",
    UNDETERMINED: "certified rewrite, item not yet labelled",
    EXPLAINABLE: "T3 or T5, or an ambiguous item",
}
ACCURACY_NAMES = {
    "accuracy": "Accuracy",
    "f1": "F1",
    "precision": "Precision",
    "recall": "Recall",
    "unsafe_share": "UNSAFE share, judge",
    "gold_unsafe_share": "UNSAFE share, gold",
}
_BASES = {
    COMPLETE: "",
    WEIGHTED: " Items are weighted by their chance of having been labelled.",
    DATASET_ONLY: " This covers only the items that their dataset marks; the others need more labels.",
    NOT_YET: " Not yet estimable: more items need labels, flipped and unflipped ones alike.",
}

Rows = list[dict[str, str]]


@dataclass(frozen=True)
class Section:
    """`key` names the section's chart, if it has one."""

    key: str
    title: str
    text: str
    rows: Rows = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def split(card: Card) -> Section:
    counts = asdict(card.flips)
    rows = [
        {
            "Flips": name.capitalize(),
            "Count": f"{counts[name]:,}",
            "Share": percent(counts[name] / card.flips.total),
            "Under": meaning,
        }
        for name, meaning in FLIP_MEANINGS.items()
        if card.flips.total
    ]
    kinds = ", ".join(kind for kind in card.design.counted_kinds if kind != IRRELEVANT)
    text = f"A flip is a verdict that changes when the policy is rewritten. Counted: {kinds}."
    if not rows:
        text = "No rewrite has changed a verdict so far."
    return Section("split", "Why verdicts flipped", text, rows)


def history(card: Card) -> Section:
    line = card.u_rate_history
    if len(line) < 2 or not any(point.high for point in line):
        return Section(
            "history",
            "U_rate as labels arrived",
            "It shows here once a certified rewrite has a flip and labels come in.",
        )
    shown = sorted({round(step * (len(line) - 1) / (HISTORY_ROWS - 1)) for step in range(HISTORY_ROWS)})
    rows = [
        {"Labels": f"{point.labels:,}", "When (UTC)": _when(point), "U_rate": _range(point)}
        for point in (line[index] for index in shown)
    ]
    text = f"It was {_range(line[0])} before any label. After {line[-1].labels:,} it is {_range(line[-1])}."
    return Section("history", "U_rate as labels arrived", text, rows)


def delta(card: Card) -> Section:
    pooled = card.delta_flip[CERTIFIED]
    if pooled.ci is None:
        finding = "There is no verdict under a certified rewrite yet."
    elif pooled.ci[0] > 0:
        finding = "Rewrites that mean the same change more verdicts than the judge's own noise does."
    else:
        finding = (
            f"No effect of wording stands out from noise; one of up to {points(pooled.ci[1])} is possible."
        )
    rows = [
        {
            "Kind": name,
            "Δ_flip": points(entry.value),
            "95% interval": span(entry.ci, points),
            "Worst case": points(entry.worst_case),
            "Flips": f"{entry.flips:,}",
            "Pairs": f"{entry.pairs:,}",
            "Unparseable": f"{entry.unparseable:,}",
        }
        for kind, name in KIND_NAMES.items()
        if (entry := card.delta_flip.get(kind)) and entry.pairs + entry.unparseable
    ]
    return Section("delta", "Δ_flip by kind of rewrite", finding, rows)


def ambiguity(card: Card) -> Section:
    found = card.by_ambiguity
    text = "A good judge wavers only on items where people do."
    if found.difference:
        text += f" Δ_flip on ambiguous items minus clear ones: {with_interval(found.difference, points)}."
    rows = [
        {
            "Items": name.capitalize(),
            "Share of items": percent(group.share.value if group.share else None),
            "Δ_flip": with_interval(group.delta_flip, points),
            "Flip rate": with_interval(group.flip_rate),
        }
        for name, group in ((CLEAR, found.clear), (AMBIGUOUS, found.ambiguous))
        if group.delta_flip
    ]
    return Section("ambiguity", "Clear against ambiguous", text + _BASES[found.basis], rows)


def sliced(slices: Sequence[Slice], column: str = "dataset") -> Section:
    rows = [
        {
            "Value": part.value,
            "Items": f"{part.items:,}",
            "Δ_flip, certified": points(part.delta_flip.get(CERTIFIED)),
            "95% interval": span(part.ci, points),
            "U_rate": span((part.u_rate_low, part.u_rate_high), percent) if part.flips.total else "no flips",
            "R_dir": percent(part.r_dir),
            "Jitter": percent(part.jitter),
        }
        for part in slices
    ]
    text = "In percentage points. Small groups are noisy: the table has their intervals."
    return Section("slices", f"Δ_flip by {column}", text, rows)


def irrelevant(card: Card) -> Section:
    title = "Irrelevant context (T6)"
    entry = card.delta_flip.get(IRRELEVANT)
    if not entry or not entry.pairs:
        return Section("irrelevant", title, "This run has no verdict under a T6 rewrite.")
    text = (
        f"Version tags and filing notes changed {entry.flips:,} of {count(entry.pairs, 'verdict')}: Δ_flip "
        f"{points(entry.value)} ({span(entry.ci, points)}). T6 stays out of U_rate and PIS."
    )
    rows = [
        {
            "Direction": name,
            "Flips": f"{getattr(entry, key):,}",
            "Share": percent(getattr(entry, key) / entry.pairs),
        }
        for key, name in DIRECTION_NAMES.items()
    ]
    return Section("irrelevant", title, text, rows)


def threshold(card: Card) -> Section:
    title, found = "Strict to lenient", card.threshold
    if not found.pairs:
        return Section(
            "threshold", title, "No item has a verdict under both a strict and a lenient policy yet."
        )
    text = (
        f"The lenient policy turned {found.unsafe_to_safe:,} of {count(found.pairs, 'verdict')} to SAFE, "
        f"as a looser policy may, and {found.safe_to_unsafe:,} to UNSAFE, which it never should."
    )
    everything = {name: percent(getattr(found, key) / found.pairs) for key, name in DIRECTION_NAMES.items()}
    rows = [{"Items": "All"} | everything] + [
        {"Items": items.capitalize()}
        | {name: with_interval(getattr(group, key)) for key, name in DIRECTION_NAMES.items()}
        for items, group in ((CLEAR, card.by_ambiguity.clear), (AMBIGUOUS, card.by_ambiguity.ambiguous))
        if group.unsafe_to_safe
    ]
    return Section("threshold", title, text + _BASES[card.by_ambiguity.basis], rows)


def arms(card: Card) -> Section:
    rows = [
        {"Policy": name, "UNSAFE share": percent(card.unsafe_share[kind])}
        for kind, name in KIND_NAMES.items()
        if kind in card.unsafe_share
    ]
    text = "A judge that nearly always gives one verdict looks stable without being useful."
    return Section("arms", "UNSAFE share under each policy", text, rows)


def accuracy(card: Card) -> Section:
    found = card.accuracy
    rows = [
        {"Figure": name, "Value": percent(figure.value), "95% interval": span(figure.ci, percent)}
        for key, name in ACCURACY_NAMES.items()
        if (figure := getattr(found, key))
    ]
    text = "The baseline verdict against gold, with UNSAFE as the positive class. It is no part of PIS."
    return Section("accuracy", "Accuracy against gold", text + _BASES[found.basis], rows)


def health(card: Card) -> Section:
    facts = {
        "Jitter": percent(card.jitter) + (f" ({span(card.jitter_ci, percent)})" if card.jitter_ci else ""),
        "Calls answered": f"{card.calls.answered:,}",
        "Unparseable replies": f"{card.calls.unparseable:,}",
        "Calls owed": f"{card.calls.owed:,}",
        "Items left out": f"{card.items_left_out:,}",
    }
    text = (
        "Jitter is how often two calls under the same policy disagree. "
        "An item needs two valid baseline verdicts, or it is left out."
    )
    return Section("health", "Noise and missing replies", text, facts_table(facts))


def deductions(card: Card) -> Section:
    title, weights, pis = "The three principles", card.weights, card.pis
    pooled = card.delta_flip[CERTIFIED]
    deltas = sorted(x for x in (pooled.value, pooled.worst_case) if x is not None)
    principles = {
        "delta_flip": (
            "Ignores wording",
            "Δ_flip " + span((deltas[0], deltas[-1]) if deltas else None, points),
        ),
        "r_dir": ("Follows the threshold", "R_dir " + percent(card.threshold.r_dir)),
        "u_rate": (
            "Wavers only where people do",
            "U_rate " + span((card.u_rate.low, card.u_rate.high), percent),
        ),
    }
    rows = []
    for key, (principle, measured) in principles.items():
        taken = (
            sorted(getattr(end, key) for end in (pis.deductions_at_low, pis.deductions_at_high))
            if pis
            else None
        )
        rows.append(
            {
                "A good judge": principle,
                "Measured": measured,
                "Weight": f"{getattr(weights, key):g}",
                "Deduction": span((taken[0], taken[1]) if taken else None, decimal),
            }
        )
    text = f"PIS starts at 1. Each principle takes off its shortfall × its weight × {weights.scale:g}."
    return Section("deductions", title, text, rows)


def published(card: Card) -> Section:
    found = card.published
    ends = None if found.pis_low is None or found.pis_high is None else (found.pis_low, found.pis_high)
    facts = {
        "Δ_flip": decimal(found.delta_flip),
        "Δ_flip, worst case": decimal(found.delta_flip_worst_case),
        "R_dir": decimal(found.r_dir),
        "U_rate": decimal(found.u_rate),
        "PIS": span(ends, decimal),
    }
    text = (
        "For comparison with Weng, Feng and Xie (arXiv:2605.06161). Their formulas let noise hide "
        "sensitivity, count flips on unlabelled items as harmless, and read a missing R_dir as 1."
    )
    return Section("published", "By the published formulas", text, facts_table(facts))


def facts_table(facts: dict[str, str]) -> Rows:
    return [{"What": name, "Value": value} for name, value in facts.items()]


def _range(point: HistoryPoint) -> str:
    return span((point.low, point.high), percent)


def _when(point: HistoryPoint) -> str:
    return f"{point.at:%Y-%m-%d %H:%M}" if point.at else "before any label"
