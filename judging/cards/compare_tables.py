"""A comparison in words and tables, the same on the page and in the terminal."""

from statistics import NormalDist
from typing import NamedTuple

from judging.cards.compare import Comparison, Versus
from judging.cards.render.sections import Rows
from judging.cards.render.wording import NONE, Writer, count, decimal, percent, points, span, with_interval
from metrics.intervals import TAIL, Figure, Z
from metrics.terms import NEAR, REWRITE_KINDS

BETTER, WORSE, UNCLEAR = "better", "worse", "no clear difference"


class Measure(NamedTuple):
    title: str
    # 1 if more is better, -1 if it is worse, 0 if it is neither.
    more_is: int
    write: Writer = percent
    write_change: Writer = points


def _two_digits(value: float | None) -> str:
    return decimal(value, 2)


MEASURES = {
    "pis_low": Measure("PIS, low end", 1, _two_digits, _two_digits),
    "pis_high": Measure("PIS, high end", 1, _two_digits, _two_digits),
    "u_rate_low": Measure("U_rate, low end", -1),
    "u_rate_high": Measure("U_rate, high end", -1),
    "delta_flip": Measure("Δ_flip, certified", -1, points),
    **{
        f"delta_flip_{kind}": Measure(f"Δ_flip, {kind}", 0 if kind in NEAR else -1, points)
        for kind in REWRITE_KINDS
    },
    "r_dir": Measure("R_dir", 1),
    "jitter": Measure("Jitter", -1),
    "accuracy": Measure("Accuracy", 1),
    "f1": Measure("F1", 1),
    "unsafe_share": Measure("UNSAFE share", 0),
}


def finding(name: str, change: Figure, looks: int = 1) -> str:
    """What a paired difference shows. Among several `looks`, the interval is widened as Bonferroni would."""
    stretch = NormalDist().inv_cdf(1 - TAIL / looks) / Z
    low, high = (change.value + stretch * (end - change.value) for end in change.ci)
    if low <= 0 <= high:
        return UNCLEAR
    sign = 1 if low > 0 else -1
    if not (more_is := MEASURES[name].more_is):
        return "higher" if sign > 0 else "lower"
    return BETTER if sign == more_is else WORSE


def scope_line(comparison: Comparison) -> str:
    labelled = f" This study is {comparison.labelling}." if comparison.labelling else ""
    return f"On {count(comparison.shared_items, 'shared item')}, with 95% intervals in brackets.{labelled}"


def summary(versus: Versus) -> str:
    """Completes "Against the first run, this one is ...". The two ends of a range must agree to count."""
    ranges = {"pis": "PIS", "u_rate": "U_rate"}
    main = {"delta_flip": "Δ_flip", "r_dir": "R_dir", "jitter": "jitter", "accuracy": "accuracy"}
    found = {name: finding(name, change, len(ranges | main)) for name, change in versus.differences.items()}
    said = {
        title: found[f"{name}_low"]
        for name, title in ranges.items()
        if f"{name}_low" in found and found[f"{name}_low"] == found[f"{name}_high"]
    } | {title: found[name] for name, title in main.items() if name in found}
    clauses = [
        f"{word} on {', '.join(titles)}"
        for word in (BETTER, WORSE)
        if (titles := [title for title, outcome in said.items() if outcome == word])
    ]
    return "; ".join(clauses) or "not clearly different, allowing for the number of figures compared"


def side_by_side(comparison: Comparison) -> Rows:
    """A row a figure and a column a run. Columns are numbered, because a run may be called anything."""
    runs = {f"{place}. {run.run}": run for place, run in enumerate(comparison.runs, 1)}
    rows = [
        {"Figure": "Judge"} | {title: run.judge for title, run in runs.items()},
        {"Figure": "Kinds that count"}
        | {title: " ".join(run.design.counted_kinds) or NONE for title, run in runs.items()},
        {"Figure": "Band"} | {title: run.band or "no score" for title, run in runs.items()},
    ]
    return rows + [
        {"Figure": measure.title}
        | {title: with_interval(run.figures.get(name), measure.write) for title, run in runs.items()}
        for name, measure in MEASURES.items()
        if any(run.figures.get(name) for run in runs.values())
    ]


def differences(versus: Versus) -> Rows:
    return [
        {
            "Figure": measure.title,
            "Difference": measure.write_change(change.value),
            "95% interval": span(change.ci, measure.write_change),
            "Reading": finding(name, change),
        }
        for name, measure in MEASURES.items()
        if (change := versus.differences.get(name))
    ]


def in_common(versus: Versus) -> Rows:
    agreement, overlap = versus.baseline_agreement, versus.flip_overlap
    told = {
        "Same baseline verdict": with_interval(agreement.share),
        "Cohen's κ of the baselines": _two_digits(agreement.kappa),
        "Items that flip in both": f"{overlap.both:,} ({overlap.by_chance:,.1f} by chance)",
        "Only in the reference": f"{overlap.only_first:,}",
        "Only in this run": f"{overlap.only_second:,}",
        "Overlap, both over either": with_interval(overlap.jaccard),
    }
    return [{"Figure": name, "Value": value} for name, value in told.items()]
