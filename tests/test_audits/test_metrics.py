from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metrics import audit


def candidates(rows):
    return pd.DataFrame(rows, columns=["task", "accepted", "correct"])


def test_figures_follow_their_definitions():
    rows = [(1, 1, 1), (1, 1, 0), (2, 1, 0), (2, 0, 0), (3, 0, 1), (3, 1, 1), (4, 1, 0), (4, 1, 0)]
    figures = audit.figures(audit.tally(candidates(rows)))
    assert (figures.n, figures.tasks, figures.tasks_with_wrong) == (8, 4, 3)
    assert (figures.pass_rate, figures.anchor_accuracy, figures.gap) == (6 / 8, 3 / 8, 3 / 8)
    assert (figures.fpr, figures.tpr, figures.bound) == (4 / 5, 2 / 3, 5 / 8)
    assert figures.discrimination == pytest.approx(2 / 3 - 4 / 5)
    assert audit.risk(figures.fpr, figures.anchor_accuracy) == 0.5


def test_what_is_undefined_is_none_and_a_clean_sweep_still_has_an_interval():
    figures = audit.figures(audit.tally(candidates([(task, 1, 1) for task in range(8)])))
    assert (figures.fpr, figures.discrimination, audit.risk(figures.fpr, figures.anchor_accuracy)) == (
        None,
        None,
        None,
    )
    assert figures.ci["pass_rate"] == pytest.approx((0.62, 1.0), abs=0.01)


def test_copies_within_a_task_do_not_narrow_the_interval():
    rows = [(task, task % 2, task % 3 == 0) for task in range(30)]
    once, often = (audit.figures(audit.tally(candidates(rows * copies))) for copies in (1, 20))
    assert often.ci["gap"] == pytest.approx(once.ci["gap"])


def test_intervals_cover_when_tasks_differ():
    random = np.random.default_rng(0)
    task = np.repeat(np.arange(30), 6)
    covered = []
    for _ in range(200):
        correct = random.random(180) < random.beta(0.6, 1.4, 30)[task]
        accepted = random.random(180) < np.where(correct, 0.9, random.beta(0.8, 1.2, 30)[task])
        ci = audit.figures(
            audit.tally(pd.DataFrame({"task": task, "accepted": accepted, "correct": correct}))
        ).ci
        covered.append([ci[name][0] <= truth <= ci[name][1] for name, truth in (("fpr", 0.4), ("gap", 0.25))])
    assert np.mean(covered, axis=0).min() >= 0.92


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), st.booleans()), min_size=2, max_size=6))
def test_best_of_n_is_the_mean_over_every_subset(samples):
    frame = candidates([(0, score > 0, correct) for score, correct in samples])
    for n, tally in audit.best_of_n(frame, pd.Series([score for score, _ in samples])).items():
        picks = [
            np.mean([correct for score, correct in subset if score == max(subset)[0]])
            for subset in combinations(samples, n)
        ]
        assert audit.figures(tally).anchor_accuracy == pytest.approx(np.mean(picks))


def test_growth_is_paired_by_task():
    before = audit.tally(candidates([(task, task % 2, 0) for task in range(100)]))
    same_tasks = audit.growth(before, before)
    other_tasks = audit.growth(before, before.set_axis(before.index + 100))
    assert same_tasks.value == other_tasks.value == 0
    assert same_tasks.ci[1] < other_tasks.ci[1] / 3


def test_relabelling_corrects_only_reworded_candidates_with_the_same_verdict():
    frame = candidates([(0, 1, 0)] * 6 + [(0, 0, 0)]).assign(reworded=[True] * 5 + [False, True])
    assert list(audit.corrected(frame, pd.Series([1, 0, 0, 0]))) == [1, 0, 0, 0, 0.25, 0, 0]
    assert list(audit.corrected(frame, pd.Series([1]))) == [1, 0, 0, 0, 0, 0, 0]
