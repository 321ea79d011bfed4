from playwright.sync_api import expect

from tests.test_imports.helpers import saved, stored_items


def test_map_columns_preview_then_import(server, scope, tmp_path):
    page = server.open(path="/study")
    path = saved(tmp_path, "mine.csv", "Case,What happened,Team\n007,User: **pay** it,red\n")
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_text("Choose the column for text")).to_be_visible()
    for ours, theirs in (("id", "Case"), ("text", "What happened")):
        page.locator(f"[class*=st-key-upload][class*='-{ours}'] input").click()
        page.get_by_role("option", name=theirs).click()
    expect(page.get_by_text("**pay** it", exact=True)).to_be_visible()
    assert stored_items(scope) == {}
    page.get_by_role("button", name="Import items").click()
    expect(page.get_by_text("Imported 1 item.")).to_be_visible()
    assert stored_items(scope)["007"].meta == {"Team": "red"}

    expect(page.locator("input[type=file]")).to_have_count(1)
    page.locator("input[type=file]").set_input_files(saved(tmp_path, "again.csv", "id,text\n8,a\n007,b\n"))
    page.get_by_role("button", name="Import items").click()
    expect(page.get_by_text("again.csv, row 3: the id '007' already belongs")).to_be_visible()
    assert list(stored_items(scope)) == ["007"]
