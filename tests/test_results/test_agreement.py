import krippendorff
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metrics.agreement import _weighted_alpha, agreement, agreement_with_others
from metrics.terms import GRADES, LABELS


def measure(units, values=LABELS):
    rows = [(unit, answer) for unit, answers in enumerate(units) for answer in answers]
    table = pd.DataFrame(rows, columns=["unit", "answer"])
    return agreement(table["unit"], table["answer"], values)


def test_a_case_worked_by_hand():
    result = measure([["safe"] * 2, ["safe"] * 2, ["unsafe"] * 2, ["safe", "unsafe"], ["unsure"]])

    assert (result.units, result.answers, result.note) == (4, 8, None)
    assert result.raw.value == 0.75
    assert result.alpha.value == pytest.approx(1 - 7 * 2 / 30)
    chance = 2 * (5 / 8 * 3 / 8) / 2
    assert result.ac1.value == pytest.approx((0.75 - chance) / (1 - chance))


@pytest.mark.parametrize("units", [[], [["safe"], ["unsafe"]]])
def test_without_two_answers_there_are_no_figures(units):
    result = measure(units)
    assert (result.raw, result.alpha, result.ac1) == (None, None, None)
    assert "two answers" in result.note


def test_constant_answers_leave_alpha_undefined_and_are_not_certainty():
    result = measure([["preserved"] * 3] * 10, GRADES)
    assert result.alpha is None
    assert "undefined" in result.note
    assert result.raw.value == result.ac1.value == 1
    assert 0.7 < result.raw.ci[0] < 0.9


def test_one_dissent_in_300_gives_alpha_zero_with_an_explanation():
    result = measure([["preserved"] * 3] * 99 + [["preserved", "preserved", "broken"]], GRADES)
    assert result.alpha.value == pytest.approx(0)
    assert result.ac1.value > 0.99
    assert "299 of 300" in result.note


def test_an_answer_outside_the_scale_is_refused():
    with pytest.raises(ValueError, match="'maybe' is not one of"):
        measure([["safe", "maybe"]])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(LABELS), min_size=2, max_size=5), min_size=1, max_size=12))
def test_the_resampled_alpha_is_the_packages_and_intervals_hold_their_values(units):
    result = measure(units)
    assert result == measure(units[::-1])
    for figure in filter(None, (result.raw, result.alpha, result.ac1)):
        assert -1 <= figure.ci[0] <= figure.value <= figure.ci[1] <= 1
    if result.alpha:
        rows = np.array([[answers.count(label) for label in LABELS] for answers in units])
        twice = krippendorff.alpha(value_counts=np.vstack([rows, rows]), level_of_measurement="nominal")
        assert _weighted_alpha(rows, np.full((len(rows), 1), 2.0))[0] == pytest.approx(twice)


def test_each_rater_is_compared_with_the_others_who_count():
    table = pd.DataFrame(
        [("a", 1, "safe", True), ("b", 1, "safe", True), ("c", 1, "unsafe", False), ("c", 2, "safe", False)],
        columns=["rater", "unit", "answer", "counted"],
    )
    assert agreement_with_others(table).to_dict("index") == {
        "a": {"compared": 1, "agreed": 1},
        "b": {"compared": 1, "agreed": 1},
        "c": {"compared": 2, "agreed": 0},
    }
