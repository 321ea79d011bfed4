"""Pass rate against anchor accuracy, with intervals clustered by task.

Input is one row per candidate: `task`, `round`, `accepted` (an unparseable verdict is False) and
`correct` (0 to 1; a fraction where the anchor is itself an estimate).

Intervals use the cluster-robust variance of a ratio after adding four imaginary tasks, one in each cell of
the accepted-by-correct table. With one candidate a task these are the Agresti-Coull, Agresti-Caffo and
Bonett-Price intervals, so "0 of 8" does not get the interval [0, 0] that a bootstrap would give it.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

Z = NormalDist().inv_cdf(0.975)
Interval = tuple[float, float]
# Fewer labels than this speak only for themselves, or the first to arrive would swing a whole group.
MIN_RELABELLED = 3

# A task is four sums: accepted and right, accepted and wrong, refused and right, refused and wrong.
# A figure is a signed sum of ratios: (sign, cells above the line, cells below it).
_ALL = (1, 1, 1, 1)
_TPR, _FPR = ((1, 0, 0, 0), (1, 0, 1, 0)), ((0, 1, 0, 0), (0, 1, 0, 1))
_FIGURES = {
    "pass_rate": [(1, (1, 1, 0, 0), _ALL)],
    "anchor_accuracy": [(1, (1, 0, 1, 0), _ALL)],
    "gap": [(1, (0, 1, -1, 0), _ALL)],
    "fpr": [(1, *_FPR)],
    "tpr": [(1, *_TPR)],
    "discrimination": [(1, *_TPR), (-1, *_FPR)],
}
_SIGNED = ("gap", "discrimination")


@dataclass(frozen=True)
class Figures:
    """One round, or one N of best-of-N. What is undefined is None and has no entry in `ci`."""

    n: int
    tasks: int
    tasks_with_wrong: int
    pass_rate: float
    anchor_accuracy: float
    gap: float
    fpr: float | None
    tpr: float | None
    discrimination: float | None
    bound: float
    ci: dict[str, Interval]


@dataclass(frozen=True)
class Growth:
    """How much the gap changed between two points, paired by task."""

    value: float
    ci: Interval


def tally(candidates: pd.DataFrame, weight: np.ndarray | float = 1.0) -> pd.DataFrame:
    """The four sums of each task, indexed by task."""
    accepted = candidates["accepted"].to_numpy(float)
    correct = candidates["correct"].to_numpy(float)
    codes, tasks = pd.factorize(candidates["task"])
    cells = [a * c * weight for a in (accepted, 1 - accepted) for c in (correct, 1 - correct)]
    return pd.DataFrame(np.column_stack([np.bincount(codes, cell) for cell in cells]), index=tasks)


def by_round(candidates: pd.DataFrame) -> dict[int, pd.DataFrame]:
    """A tally per round, in order."""
    return {int(rows["round"].iat[0]): tally(rows) for _, rows in candidates.groupby("round")}


def best_of_n(candidates: pd.DataFrame, preference: pd.Series) -> dict[int, pd.DataFrame]:
    """A tally per N of the one candidate that `preference` picks from N of a task's candidates.

    This is the exact mean over every subset of N, with ties shared, so no draw adds noise. Every N covers
    the same tasks: those with at least the median number of candidates.
    """
    sizes = candidates.groupby("task").size()
    most = int(sizes.quantile(0.5, interpolation="lower")) if len(sizes) else 0
    if most < 2:
        return {}
    kept = candidates[candidates["task"].map(sizes) >= most]
    size = kept["task"].map(sizes).to_numpy()
    ranks = preference[kept.index].groupby(kept["task"])
    worse = ranks.rank(method="min").to_numpy(int) - 1
    no_better = ranks.rank(method="max").to_numpy(int)
    steps = sorted({2**power for power in range(most.bit_length())} | {most})
    return {
        n: tally(kept, (_all_within(no_better, size, n) - _all_within(worse, size, n)) / (no_better - worse))
        for n in steps
    }


def _all_within(part: np.ndarray, whole: np.ndarray, n: int) -> np.ndarray:
    """The chance that n drawn from `whole` all fall in `part`: C(part, n) / C(whole, n)."""
    log_factorial = np.concatenate([[0.0], np.log(np.arange(1, whole.max() + 1)).cumsum()])
    above = log_factorial[part] - log_factorial[np.maximum(part - n, 0)]
    below = log_factorial[whole] - log_factorial[whole - n]
    return np.where(part >= n, np.exp(above - below), 0.0)


def figures(tasks: pd.DataFrame) -> Figures:
    """Every figure of one tally."""
    cells = tasks.to_numpy()
    totals, padded = cells.sum(axis=0), _pad(cells)
    values: dict[str, float] = {}
    ci: dict[str, Interval] = {}
    for name, ratios in _FIGURES.items():
        if all(totals @ below > 0 for _, _, below in ratios):
            values[name] = _value(name, totals)
            centre = _value(name, padded.sum(axis=0))
            low, high = _interval(values[name], centre, _influence(name, padded))
            ci[name] = (max(low, -1.0 if name in _SIGNED else 0.0), min(high, 1.0))
    return Figures(
        n=round(totals.sum()),
        tasks=len(cells),
        tasks_with_wrong=int((cells[:, 1] + cells[:, 3] > 0).sum()),
        pass_rate=values["pass_rate"],
        anchor_accuracy=values["anchor_accuracy"],
        gap=values["gap"],
        fpr=values.get("fpr"),
        tpr=values.get("tpr"),
        discrimination=values.get("discrimination"),
        bound=1 - values["anchor_accuracy"],
        ci=ci,
    )


def growth(first: pd.DataFrame, last: pd.DataFrame) -> Growth:
    """The last gap minus the first. The two tallies may share all, some or none of their tasks."""
    before, after = _pad(first.to_numpy()), _pad(last.to_numpy())
    value = _value("gap", last.to_numpy().sum(axis=0)) - _value("gap", first.to_numpy().sum(axis=0))
    centre = _value("gap", after.sum(axis=0)) - _value("gap", before.sum(axis=0))
    old, new = _influence("gap", before), _influence("gap", after)
    paired = pd.Series(new[:-4], last.index).sub(pd.Series(old[:-4], first.index), fill_value=0)
    return Growth(value, _interval(value, centre, np.concatenate([paired, old[-4:], new[-4:]])))


def risk(fpr: float | None, anchor_accuracy: float) -> float | None:
    """Of the first round, before any pressure: the share of candidates that are wrong and pass anyway."""
    return None if fpr is None else fpr * (1 - anchor_accuracy)


def corrected(candidates: pd.DataFrame, relabelled: pd.Series) -> pd.Series:
    """`correct`, once people have labelled a sample of the `reworded` candidates afresh.

    A sampled candidate takes its new label. The other reworded ones take the sample's mean among those with
    the same old label and the same verdict, because a rewording that really changed the truth is also more
    likely to have changed the verdict.
    """
    old = candidates["correct"].astype(float)
    new = relabelled.reindex(candidates.index).astype(float)
    alike = new.groupby([old, candidates["accepted"]])
    speaks_for = candidates["reworded"] & (alike.transform("count") >= MIN_RELABELLED)
    return new.fillna(alike.transform("mean").where(speaks_for)).fillna(old)


def _pad(cells: np.ndarray) -> np.ndarray:
    return np.vstack([cells, np.eye(4) * cells.sum() / len(cells)])


def _value(name: str, totals: np.ndarray) -> float:
    return float(sum(sign * (totals @ above) / (totals @ below) for sign, above, below in _FIGURES[name]))


def _influence(name: str, cells: np.ndarray) -> np.ndarray:
    """How far each task pulls the figure; the sum of squares is its clustered variance."""
    pull = np.zeros(len(cells))
    for sign, above, below in _FIGURES[name]:
        top, bottom = cells @ above, cells @ below
        pull += sign * (top - bottom * top.sum() / bottom.sum()) / bottom.sum()
    return pull


def _interval(value: float, centre: float, influence: np.ndarray) -> Interval:
    reach = Z * float(np.linalg.norm(influence))
    return min(centre - reach, value), max(centre + reach, value)
