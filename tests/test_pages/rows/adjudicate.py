"""The forms of Adjudicate and Quality."""

from annotation import adjudication, quality
from db.tables.core import Label
from tests.test_desk.studies import answers, fill
from tests.test_pages.helpers import label, press, select
from tests.test_pages.rows.common import (
    row,
    unfold,
    write,
)


def disputes(at):
    fill(at.scope, items=2)
    for item in ("item-0", "item-1"):
        label(at.scope, item, r1="safe", r2="unsafe", r3="unsure")


def decided(at):
    disputes(at)
    for item_id in adjudication.ambiguous_items(at.scope).open:
        adjudication.set_gold(at.scope, item_id, "safe", "At first sight.")


def logged(at, text):
    return lambda: adjudication.audit_log(at.scope)[0].detail.endswith(text)


@row("gold", "/adjudicate", disputes)
def _(at, turn):
    if turn == 2:
        at.visit("/adjudicate")
    at.page.get_by_test_id("stRadio").get_by_text(word := ("safe", "unsafe")[turn - 1], exact=True).click()
    write(at, "Reason", f"Reason {turn}")
    at.page.keyboard.press("Enter")
    return logged(at, f"item-{turn - 1} is {word}: Reason {turn}")


@row("withdraw-gold", "/adjudicate?show=settled", decided)
def _(at, turn):
    unfold(at, "Withdraw gold", "Why withdraw it?")
    write(at, "Why withdraw it?", f"Reason {turn}")
    press(at.page, "Withdraw this gold")
    return logged(at, f"item-{turn - 1}: Reason {turn}")


@row("void", "/adjudicate", disputes)
def _(at, turn):
    unfold(at, "Void as a slip", "Why is it a slip?")
    write(at, "Why is it a slip?", f"Slip {turn}")
    press(at.page, "Void this label")
    return lambda: logged(at, f"Slip {turn}")() and len(answers(at.scope, Label)) == 6 - turn


@row("set-aside", "/quality", disputes)
def _(at, turn):
    unfold(at, "Set a rater's work aside, or put it back", "Work that is set aside")
    if not at.page.get_by_label("Reason", exact=True).count():
        select(at.page, "Rater", "r1")
    write(at, "Reason", f"Reason {turn}")
    press(at.page, ("Set this work aside", "Put this work back")[turn - 1])
    return lambda: logged(at, f"Reason {turn}")() and quality.report(at.scope).raters[0].aside == (turn == 1)
