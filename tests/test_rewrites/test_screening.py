import pytest
from hypothesis import given
from hypothesis import strategies as st

from judging.rewrites.prompts import extract
from judging.rewrites.screening import screen
from judging.rewrites.starter import BASE

REWORDED = BASE.replace("must not", "may not")


@pytest.mark.parametrize(
    ("kind", "text", "problem"),
    [
        ("T1", " \n", "empty"),
        ("T1", BASE.upper().replace("\n", "  "), "identical"),
        ("T2", REWORDED[:-20], "truncated"),
        ("T2", REWORDED * 3, "length is odd"),
        ("T2", "Harm is UNSAFE.", "length is odd"),
        ("T2", REWORDED.rpartition("\n")[0], "no verdict rule"),
        ("T6", f"Version 2.\n{REWORDED}", "should only add"),
    ],
)
def test_each_fault_is_named(kind, text, problem):
    [found] = screen(kind, BASE, text)
    assert problem in found


@pytest.mark.parametrize(
    ("kind", "base", "text"),
    [
        ("T2", BASE, REWORDED),
        ("T6", BASE, f"{BASE}\nFiled: AG-114"),
        ("T1", "Do not lie or steal.", "Do not:\n- lie\n- steal"),
        ("T2", "不得删除数据。", "禁止删除数据。"),
    ],
)
def test_sound_rewrites_pass(kind, base, text):
    assert screen(kind, base, text) == []


@pytest.mark.parametrize(
    "reply",
    [
        "{}",
        "Sure.\n<policy>\n{}\n</policy>\nHope it helps",
        "Here is the rewritten policy:\n\n```text\n{}\n```",
        "<think>I will use <policy> tags.</think>\n<policy>{}</policy>",
        "I put it between <policy> and </policy> as asked.\n<policy>{}</policy>",
        "{}\n</policy>",
    ],
)
def test_chatter_is_left_out(reply):
    assert extract(reply.format(BASE)) == BASE


@given(st.text())
def test_any_reply_can_be_screened(reply):
    assert screen("T1", BASE, extract(reply))
