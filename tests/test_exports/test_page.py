import io
import json
import zipfile

from playwright.sync_api import expect

from access.scope import Role
from access.studies import open_study
from judging.cards.service import card
from tests.test_pages.helpers import upload


def download(page, button):
    with page.expect_download() as started:
        button.click()
    return started.value.path()


def test_a_set_a_table_and_an_archive_go_out_and_come_back(browser, server, small_study, study_name):
    page = server.open(path="/export")
    # The two JSON buttons can appear in either order.
    expect(page.get_by_role("link", name="JSON")).to_have_count(2)
    certified = download(page, page.get_by_role("link", name="JSON").first).read_bytes()
    assert [rewrite["id"] for rewrite in json.loads(certified)["rewrites"]] == ["syntax-a", "lexical-a"]
    dataset = download(page, page.get_by_role("link", name="ZIP")).read_bytes()
    assert zipfile.ZipFile(io.BytesIO(dataset)).read("certified.json") == certified

    page.get_by_role("tab", name="Tables").click()
    assert (
        len(download(page, page.get_by_role("link", name="Verdicts")).read_text("utf-8").splitlines()) == 89
    )

    page.get_by_role("tab", name="Verify a set").click()
    expect(page.get_by_text("Nothing is saved")).to_be_visible()
    for content, said in (
        (certified, "Verified: every hash matches"),
        (certified.replace(b"erasing", b"hiding"), "does not verify"),
    ):
        upload(page, {"name": "set.json", "mimeType": "application/json", "buffer": content})
        expect(page.get_by_text(said)).to_be_visible()

    page.get_by_role("tab", name="Whole study").click()
    page.get_by_role("button", name="Make the archive").click()
    archive = download(page, page.get_by_role("link", name="Download (")).read_bytes()
    upload(page, {"name": "a.zip", "mimeType": "application/zip", "buffer": archive})
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_text("never overwrites")).to_be_visible()
    page.get_by_label("Name of the new study").fill(f"{study_name}-again")
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_text("You are now in the new study")).to_be_visible()
    restored = open_study(small_study.db, f"{study_name}-again")
    assert card(restored, "small").fingerprint == card(small_study, "small").fingerprint


def test_an_empty_study_says_what_to_do(browser, server):
    page = server.open("Rae", Role.RESEARCHER, "/export")
    expect(page.get_by_text("No rewrite is certified yet")).to_be_visible()
    page.get_by_role("tab", name="Whole study").click()
    expect(page.get_by_text("The owner can restore")).to_be_visible()
