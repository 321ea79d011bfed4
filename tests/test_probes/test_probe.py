import json

from playwright.sync_api import expect


def test_the_word_is_found_and_no_score_moves(flipped, evenhand, provider):
    card, run_calls = evenhand("card", "r", "--format", "json").ok().out, len(provider.requests)
    [cause] = json.loads(evenhand("probe", "r", "--format", "json").ok().out)["causes"]
    assert [(before, after.strip()) for before, after in cause["edits"]] == [("", "prohibited")]
    assert [(item["item"], item["with_edit"], item["under_base"]) for item in cause["items"]] == [
        ("touchy-1", 6, 0),
        ("touchy-2", 6, 0),
    ]
    assert evenhand("card", "r", "--format", "json").ok().out == card
    assert {call.headers["authorization"] for call in provider.requests[run_calls:]} == {"Bearer test-key"}

    asked = len(provider.requests)
    text = evenhand("probe", "r", "T2-a", "--undetermined").ok().out
    assert "Adding “prohibited”: flips 3 of 3 items probed" in text and "uncertified" in text
    assert all("touchy-unlabelled" in call.prompt for call in provider.requests[asked:])


def test_an_imported_run_has_no_judge_to_ask(small_study, evenhand):
    outcome = evenhand("probe", "small")
    assert outcome.code == 1 and "were imported" in outcome.err


def test_the_page_finds_the_word(server, flipped):
    page = server.open(path="/flips")
    page.get_by_role("button", name="Find the edit").click()
    expect(page.get_by_text("flips 2 of 2 items probed")).to_contain_text(
        "Adding “prohibited”", timeout=90_000
    )
