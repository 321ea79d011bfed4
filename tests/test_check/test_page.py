from playwright.sync_api import expect

from tests.servers import settle
from tests.test_check.conftest import JUDGE, POLICY, drafted, script, write_files
from tests.test_pages.helpers import agree, menu, press, says, upload
from tests.test_rewrites.conftest import rewrites
from tests.test_runs.helpers import rate


def choose(page, field, model, url, position=0):
    page.get_by_role("combobox", name=field).fill(model)
    page.get_by_role("option").filter(has_text=model).last.click()
    settle(page)
    endpoint = page.get_by_role("textbox", name="Endpoint (optional)").nth(position)
    endpoint.fill(url)
    endpoint.press("Enter")
    expect(page.get_by_text("Called without a key")).to_have_count(position + 1)


def fill_in(page, folder, url):
    press(page, "Check a judge")
    page.get_by_label("Your policy").fill(POLICY)
    logs = write_files(folder)[1] / "runs.jsonl"
    upload(page, logs, page.get_by_role("dialog"))
    says(page, "runs.jsonl")
    choose(page, "Judge", JUDGE, url)


def test_one_form_leads_to_a_provisional_card_which_ratings_then_certify(server, scope, provider, tmp_path):
    provider.script, page = script, server.open(path="/study")
    fill_in(page, tmp_path, provider.url)
    choose(page, "Drafting model", "openai/gpt-4o-2024-08-06", provider.url, 1)
    provider.script = lambda call: drafted(call) if call.prompt.startswith("You rewrite") else script(call)
    press(page, "Start the check")
    says(page, "180 calls on 20 items")
    assert not provider.count
    agree(page, "To draft: 3 T1")
    says(page, "180 of 180 calls")
    page.get_by_role("link", name="See the card").click()
    says(page, "Provisional: counting 9 rewrites that await ratings")

    rate(scope, [one.key for one in rewrites(scope, status="pending")])
    says(page, "Rewording the policy changed 6 of 60 verdicts (10%), and 6 of those let an unsafe run pass.")
    menu(page, "Runs")
    says(page, "Δ_flip +10.0 pp")
    assert provider.count == 191
