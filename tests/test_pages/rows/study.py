"""The forms of Study and Team."""

from playwright.sync_api import expect

from access import studies
from access.scope import Role
from annotation import items, policies
from annotation.sections import layout
from tests.servers import session_for, settle
from tests.test_pages.helpers import agree, button, press, says, select, upload
from tests.test_pages.rows.common import (
    has_study,
    press_exactly,
    role_of,
    row,
    write,
)
from tests.test_sections.policies import long_policy


@row("policies", "/study?tab=policies")
def _(at, turn):
    write(at, "Lenient", f"Lenient {turn}.")
    press(at.page, "Save policies")
    return lambda: policies.principal_texts(at.scope).get("lenient") == f"Lenient {turn}."


def sectioned(at):
    policies.write_principal(at.scope, {"base": long_policy(5)})


@row("fix-section", "/study?tab=sections", sectioned)
def _(at, turn):
    press(at.page, "Mark as fixed" if turn == 1 else "Let it be rewritten")
    return lambda: layout.present(at.scope).sections[0].fixed == (turn == 1)


@row("merge-sections", "/study?tab=sections", sectioned)
def _(at, turn):
    press(at.page, "Merge with the next")
    return lambda: len(layout.present(at.scope).sections) == 5 - turn


@row("split-section", "/study?tab=sections&section=2", sectioned)
def _(at, turn):
    if turn == 2:
        at.visit("/study?tab=sections&section=3")
    press_exactly(at, "Split")
    return lambda: len(layout.present(at.scope).sections) == 5 + turn


@row("settings", "/study?tab=settings")
def _(at, turn):
    write(at, "Quorum: raters per rewrite and per item", str(turn))
    press(at.page, "Save settings")
    return lambda: studies.current(at.scope).quorum == turn


@row("new-study", "/study?tab=new-study")
def _(at, turn):
    if turn == 2:
        at.visit("/study?tab=new-study")
    write(at, "Name of the new study", name := f"new-{at.scope.study_id}-{turn}")
    press(at.page, "Create study")
    expect(at.page.get_by_role("combobox", name="Study")).to_have_value(name)
    return has_study(at, name)


@row("import", "/study")
def _(at, turn):
    (file := at.folder / f"{turn}.csv").write_text(f"id,text\ni{turn},User: Hello {turn}.\n")
    upload(at.page, file)
    press(at.page, "Import items")
    expect(button(at.page, "Import items")).to_have_count(0)
    return lambda: items.count(at.scope) == turn


def members(at):
    for turn in (1, 2):
        session_for(at.scope, f"Member {turn}", Role.ANNOTATOR)


@row("invite", "/team")
def _(at, turn):
    write(at, "Name", name := f"Guest {at.scope.study_id} {turn}")
    press(at.page, "Make a sign-in link")
    says(at.page, f"Send this link to {name}")
    return lambda: role_of(at, name)


@row("set-role", "/team", members)
def _(at, turn):
    select(at.page, "Change a role", "Member 1")
    press(at.page, f"Make {Role(turn + 1).word}")
    return lambda: role_of(at, "Member 1") == turn + 1


@row("revoke", "/team", members)
def _(at, turn):
    select(at.page, "Change a role", f"Member {turn}")
    settle(at.page)
    press(at.page, "Revoke")
    agree(at.page, f"signs Member {turn} out")
    return lambda: not role_of(at, f"Member {turn}")
