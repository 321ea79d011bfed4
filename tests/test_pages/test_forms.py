"""Every form, twice with different values, in one browser page. The rows are in forms.py."""

import ast
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from access import accounts, studies
from db.tables.jobs import Job
from judging.jobs.service import halt
from tests import servers
from tests.test_pages.forms import ROWS
from tests.test_pages.helpers import says

# Buttons that store nothing, so that a lost press loses nothing.
READ_ONLY = {"Check only", "Make the archive", "Recompute now"}
# The database has an outcome a moment before the page does.
WATCH_REDRAWS = """() => {
  const answered = () => +getComputedStyle(document.documentElement).getPropertyValue("--presses-answered");
  const isSubmit = ({ target }) => target.closest('[class*="st-key-submit-"]');
  let before = 0;
  document.addEventListener("click", (event) => isSubmit(event) && (before = answered() || before), true);
  window.redrawn = () => answered() > before;
}"""


def calls():
    for path in (servers.ROOT / "pages").rglob("*.py"):
        tree = ast.parse(path.read_text("utf-8"))
        unused = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree) if path.name != "forms.py" else ():
            if isinstance(node, ast.Call):
                first = getattr(node.args[0], "value", None) if node.args else None
                yield ast.unparse(node.func), first, node not in unused


def test_every_form_has_a_row():
    assert {name for called, name, _ in calls() if called in ("forms.Form", "forms.button")} == set(ROWS)


def test_nothing_is_submitted_past_the_forms():
    bare = [
        (called, label)
        for called, label, is_read in calls()
        if called in ("st.form", "st.dialog")
        or (called.endswith(".button") and is_read and label not in READ_ONLY)
    ]
    assert bare == []


@pytest.fixture(scope="module")
def page(shared_app, browser):
    owner = accounts.redeem(shared_app.db, accounts.owner_link(shared_app.db))
    context = shared_app.context(browser, owner)
    context.set_default_timeout(30_000)
    page = context.new_page()
    page.on("pageerror", lambda error: print(error.stack))
    yield page
    context.close()


@pytest.mark.parametrize("name", ROWS)
def test_twice(name, page, server, scope, provider, evenhand, tmp_path):
    def visit(path):
        """Go there as Back does, which is far quicker than loading the app again."""
        servers.settle(page)
        address = f"{path}{'&' if '?' in path else '?'}study={scope.study_id}&moved=1"
        page.evaluate(
            "(to) => (history.replaceState({}, '', to), dispatchEvent(new PopStateEvent('popstate')))",
            address,
        )
        expect(page.get_by_role("combobox", name="Study")).to_have_value(studies.current(scope).name)
        expect(page.get_by_role("heading", level=1).first).to_have_text(path[1:].split("?")[0].capitalize())
        servers.settle(page)

    at = SimpleNamespace(
        page=page, scope=scope, provider=provider, evenhand=evenhand, folder=tmp_path, visit=visit
    )
    if not page.get_by_test_id("stApp").count():
        page.goto("/team")
        says(page, "Members")
        page.evaluate(WATCH_REDRAWS)
    path, given, submit = ROWS[name]
    given(at)
    visit(path)
    try:
        for turn in (1, 2):
            page.locator("[data-testid=stToast] button").evaluate_all("all => all.forEach((x) => x.click())")
            expect(page.get_by_test_id("stToast")).to_have_count(0)
            outcome = submit(at, turn)
            if isinstance(outcome, str):
                says(page, outcome)
            else:
                servers.wait_until(outcome)
            page.wait_for_function("window.redrawn()")
            servers.settle(page)
        expect(page.get_by_test_id("stException")).to_have_count(0)
    except Exception:
        print(page.url, page.locator("body").inner_text())
        # The next row starts on a fresh page, so that one failure stays one.
        page.goto("about:blank")
        raise
    finally:
        page.keyboard.press("Escape")
        with scope.read() as session:
            jobs = session.scalars(select(Job.id).filter_by(study_id=scope.study_id)).all()
        for job_id in jobs:
            halt(scope, job_id, cancel=True)
