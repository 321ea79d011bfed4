"""The server's settings, its upkeep, and what it does when the database is gone."""

import json
import subprocess
import sys
import threading

import pytest
from playwright.sync_api import expect

from access.studies import configure, open_study
from server import upkeep
from tests.servers import ROOT, App, session_for, settle


def test_our_options_outrank_a_config_file(tmp_path):
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "config.toml").write_text("[browser]\ngatherUsageStats = true\n")
    names = [
        "browser.gatherUsageStats",
        "server.enableAgentApi",
        "logger.enableRich",
        "runner.postScriptGC",
        "server.maxUploadSize",
    ]
    show = f"import app, json, streamlit as st; print(json.dumps([st.get_option(name) for name in {names}]))"
    show = f"import sys; sys.path.insert(0, {str(ROOT)!r}); {show}"
    shown = subprocess.run([sys.executable, "-c", show], cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(shown.stdout) == [False, False, False, False, 1024]


def test_upkeep_logs_an_unexpected_error_once_and_goes_on(scope, monkeypatch, caplog):
    other, stopping, served = open_study(scope.db, "other", create=True), threading.Event(), []

    def keep_up(db, study_id):
        if study_id == scope.study_id:
            raise KeyError("a bug")
        served.append(study_id)
        if len(served) == 3:
            stopping.set()

    monkeypatch.setattr(upkeep.tasks, "keep_up", keep_up)
    monkeypatch.setattr(upkeep, "_import_pages", lambda db: None)
    monkeypatch.setattr(upkeep, "EVERY_SECONDS", 0)
    upkeep.keep_up(scope.db, stopping)
    assert served == [other.study_id] * 3
    assert caplog.text.count('raise KeyError("a bug")') == 1


@pytest.mark.live
def test_a_server_whose_database_is_deleted_says_so_and_logs_no_link(tmp_path, capfd):
    with App(str(tmp_path / "e.db")) as app:
        scope = open_study(app.db, "default")
        with app.client(session_for(scope)) as client:
            client.get("/signin?token=for-one-person")
            for path in tmp_path.iterdir():
                path.unlink()
            assert client.get("/health").status_code == 503
            saved = client.post("/desk/save", json={"study": scope.study_id, "acts": []})
            for refused in (saved, client.get("/study", headers={"accept": "text/html"})):
                assert (refused.status_code, "was deleted" in refused.text) == (503, True)
    assert not (tmp_path / "e.db").exists()
    assert "for-one-person" not in capfd.readouterr().err


def test_a_live_page_does_not_undo_a_click_on_the_menu(server, browser, small_study):
    page = server.open(path="/results")
    for turn in range(3):
        expect(page.get_by_text("U_rate").first).to_be_visible()
        configure(small_study, quorum=1 + turn % 2)
        page.get_by_role("link", name="Team").click()
        expect(page.get_by_role("heading", name="Members")).to_be_visible()
        settle(page)
        expect(page.get_by_role("heading", level=1)).to_have_text("Team")
        page.get_by_role("link", name="Results").click()
