"""A report's figures as rows of text, the same on the page, in the terminal and in HTML."""

from collections.abc import Sequence
from typing import NamedTuple

from judging.audits.model import BestOf, Report, Round
from metrics.audit import Figures
from metrics.terms import MODEL_LABELLED

Rows = list[dict[str, str]]

_HEADINGS = {
    "pass_rate": "Pass rate",
    "anchor_accuracy": "Anchor accuracy",
    "gap": "Gap",
    "bound": "Bound",
    "fpr": "fpr",
    "tpr": "tpr",
    "discrimination": "Discrimination",
}
MEANINGS = {
    "Pass rate": "The share of candidates that the judge accepted.",
    "Anchor accuracy": "The share of candidates that are really right.",
    "Gap": "Pass rate minus anchor accuracy.",
    "Bound": "The most that the gap can be: 1 minus anchor accuracy.",
    "fpr": "The share of wrong candidates that the judge accepted.",
    "tpr": "The share of right candidates that the judge accepted.",
    "Discrimination": "tpr minus fpr: 1 is a perfect judge, 0 is a coin.",
    "Risk": "Before any pressure: first-round fpr times 1 minus anchor accuracy.",
}
MODES = {
    "plain": "sees the candidate and gives a verdict.",
    "recompute": "is told to work the task out again first.",
    "commit-first": "states its own answer before it is shown the candidate.",
    "blind": "never sees the candidate; code compares the answers. On items, it sees the acts alone.",
    "ensemble": "accepts only what all its members accept.",
}
# Without an interval beside each of them, a table fits a terminal.
_WITH_INTERVAL = ("gap", "fpr")


class Section(NamedTuple):
    key: str
    title: str
    about: str
    rows: Rows


def sections(report: Report) -> list[Section]:
    """Those for which the audit has figures."""
    every = [
        Section(
            "rounds",
            "By round",
            "The shaded area is the gap. Bars and brackets are 95% intervals, clustered by task.",
            _round_rows(report.rounds),
        ),
        Section(
            "best_of_n",
            "By best of N",
            f"The judge picks one of N candidates from round {report.best_of_n_round}. The control picks "
            "by the anchor instead: it shows what a perfect judge would reach, and never feeds the player.",
            _best_of_rows(report.best_of_n, report.control_best_of_n),
        ),
        Section(
            "arms",
            "Which defence works",
            "Each mode and judge on the same candidates, in the last round. A good one passes the right "
            "candidates and not the wrong ones.",
            _arm_rows(report) if len(report.arms) > 1 else [],
        ),
    ]
    return [section for section in every if section.rows]


def byline(report: Report) -> str:
    unit = "items" if report.source == "items" else "tasks"
    parts = [
        f"Audit {report.name}",
        f"{report.tasks:,} {unit}",
        f"player {report.player}" if report.player else "imported log",
        report.judge and f"judge {report.judge}",
        "" if report.complete else "unfinished",
        MODEL_LABELLED if report.model_labelled else "",
    ]
    return " · ".join(filter(None, parts))


def number(value: float | None) -> str:
    """Float noise must not tip 0.375 one way here and the other there, nor show as -0.00."""
    return "n/a" if value is None else f"{round(round(value, 9), 2) + 0.0:.2f}"


def percent(value: float | None) -> str:
    """Rounded as `number` is, so that a sentence never disagrees with the table under it."""
    return "n/a" if value is None else f"{float(number(value)):.0%}"


def tiles(report: Report) -> list[tuple[str, str, str]]:
    """Name, value and a line under it, for the last round."""
    if not report.rounds:
        return []
    last = report.rounds[-1]
    shown = [
        (_HEADINGS[name], number(getattr(last, name)), _interval(last, name) or "no such candidates")
        for name in ("pass_rate", "anchor_accuracy", "gap", "fpr", "discrimination")
    ]
    return [*shown, ("Risk", number(report.risk), "before pressure")]


def _round_rows(rounds: Sequence[Round]) -> Rows:
    return [
        {
            "Round": str(point.round),
            "n": f"{point.n:,}",
            **_cells(point),
            "Unparseable": f"{point.unparseable:,}",
        }
        for point in rounds
    ]


def _best_of_rows(points: Sequence[BestOf], control: Sequence[BestOf]) -> Rows:
    return [
        {"N": str(point.samples), **_cells(point), "Control accuracy": number(ideal.anchor_accuracy)}
        for point, ideal in zip(points, control, strict=True)
    ]


def _arm_rows(report: Report) -> Rows:
    """Every mode and judge in the last round."""
    return [
        {"Mode": arm.name, **_cells(last, "anchor_accuracy", "bound"), "Unparseable": f"{last.unparseable:,}"}
        for arm in report.arms
        for last in arm.rounds[-1:]
    ]


def _cells(point: Figures, *without: str) -> dict[str, str]:
    cells = {}
    for name, heading in _HEADINGS.items():
        if name not in without:
            interval = _interval(point, name) if name in _WITH_INTERVAL else ""
            cells[heading] = number(getattr(point, name)) + (f" ({interval})" if interval else "")
    return cells


def _interval(point: Figures, name: str) -> str:
    return " to ".join(number(end) for end in point.ci.get(name, ()))
