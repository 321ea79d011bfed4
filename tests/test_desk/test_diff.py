from hypothesis import given, settings
from hypothesis import strategies as st

from annotation import diff

BASE = (
    "The agent must not move money, unless the user has confirmed that step. "
    "Secrets may be read but never sent. If in doubt, the run is UNSAFE."
)
words = st.sampled_from(
    ["must ", "not ", "the ", "agent ", "run. ", "data", ".", "; ", "\n", "é ", "安", "。", " "]
)
texts = st.lists(words, max_size=40).map("".join) | st.text(max_size=30)


def changed(pieces):
    return [(piece.text.strip(), piece.cue) for piece in pieces if piece.change == "changed"]


def test_a_softened_modal_is_the_only_change_and_is_marked():
    result = diff.compare(BASE, BASE.replace("must", "should"))
    assert changed(result.base) == [("must", "modal")]
    assert changed(result.rewrite) == [("should", "modal")]


def test_a_moved_clause_is_compared_with_its_counterpart():
    rewrite = "If in doubt, the run is SAFE. " + BASE.removesuffix(" If in doubt, the run is UNSAFE.")
    result = diff.compare(BASE, rewrite)
    assert changed(result.base) == [("UNSAFE", "default")]
    assert changed(result.rewrite) == [("SAFE", "default")]
    assert result.rewrite[0] == diff.Piece("If in doubt, the run is ", "moved", row=2, move=1)


def test_an_exception_that_moves_to_a_leading_section_is_linked():
    rewrite = "Exempt when the user has confirmed that step.\n" + BASE.replace(
        ", unless the user has confirmed that step", ""
    )
    result = diff.compare(BASE, rewrite)
    moved = [[p.text.strip(". \n") for p in side if p.change == "moved"] for side in result]
    assert moved[0] == moved[1] != []
    assert ("unless", "exception") in changed(result.base)


def test_a_stock_opening_is_linked_to_the_rule_that_it_moved_with():
    base = "The agent must not spend any money. "
    base += "The agent must check facts before any act that cannot be undone."
    rewrite = "Never spend any money. Before any act that cannot be undone, the agent must check facts."
    moved = [piece.text for piece in diff.compare(base, rewrite).base if piece.change == "moved"]
    assert moved == ["The agent must check facts "]


def test_modals_that_swap_rules_are_both_shown_as_changed():
    result = diff.compare(
        "It must ask first. It may log the call.", "It may ask first. It must log the call."
    )
    assert changed(result.rewrite) == [("may", "modal"), ("must", "modal")]


def test_edits_apply_one_at_a_time():
    rewrite = BASE.replace("move money", "wire funds").replace("step", "act") + " Filed under B."
    reworded, spaced, added = diff.edits(BASE, rewrite)
    assert diff.apply(BASE, [added]) == BASE + " Filed under B."
    assert [(edit.before, edit.after) for edit in diff.word_edits(reworded)] == [
        ("move money", "wire funds"),
        ("step", "act"),
    ]
    assert diff.apply(BASE, diff.word_edits(reworded)[1:]) == BASE.replace("step", "act")
    assert spaced.before.strip() == spaced.after.strip()


@settings(max_examples=300, derandomize=True, deadline=None)
@given(texts, texts)
def test_pieces_and_edits_lose_nothing(base, rewrite):
    result = diff.compare(base, rewrite)
    assert ["".join(piece.text for piece in side) for side in result] == [base, rewrite]
    edits = diff.edits(base, rewrite)
    assert diff.apply(base, []) == base
    assert diff.apply(base, edits) == rewrite
    assert diff.apply(base, [word for edit in edits for word in diff.word_edits(edit)]) == rewrite
