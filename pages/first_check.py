"""On a study with no run: one form from a policy and logs to a provisional card, and then its progress."""

import io
from functools import partial
from typing import Any

import streamlit as st

from access.scope import Scope
from annotation import items, policies
from db.errors import EvenhandError, Unconfirmed
from db.tables.jobs import JobState
from exchange.imports.files import Uploads
from exchange.imports.first_files import bring_in
from judging import first_check
from judging.jobs.progress import progress
from judging.judges.judge import Judge
from judging.rewrites import drafting
from judging.runs import service as runs
from metrics.terms import BASE
from pages import forms, job_panel, live, trail, widgets
from pages.rewrites import drafts

RUN = "first"


def render(scope: Scope) -> None:
    listed = runs.listed(scope)
    if not listed:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(
                "**A first answer in minutes.** Give your policy, some agent logs and a judge, and get a "
                "provisional card. People can certify it afterwards, with no call repeated.",
                width="stretch",
            )
            opens = partial(forms.open_dialog, "Check a judge", partial(_form, scope), "large")
            st.button("Check a judge", type="primary", on_click=trail.callback(opens))
    elif len(listed) == 1 and listed[0].job_id and runs.pinned(scope, listed[0].name)[1].pending:
        with st.container(border=True):
            _progress(scope, listed[0].name, listed[0].job_id)


def _progress(scope: Scope, name: str, job_id: int) -> None:
    if drafting.open_jobs(scope):
        st.markdown("**Drafting rewrites.** The judge is asked once they are in.")
        if drafts.show_jobs(scope):
            return
    st.markdown(f"**Judging, as the run {widgets.plain(name)}**")
    job = job_panel.render(scope, job_id)
    if job.state == JobState.READY:
        # Between the last draft and the run's start, no job is active to redraw the page.
        live.watch(lambda: progress(scope, job_id).state, every=1)
    else:
        widgets.link("results", "See the card :material/arrow_forward:", run=name)


def _form(scope: Scope) -> None:
    with forms.Form("first-check") as form:
        left, right = st.columns(2)
        stored = policies.principal_texts(scope).get(BASE, "")
        hint = "Paste the rules that your judge applies: plain text or Markdown."
        text = form.field(left.text_area, "Your policy", stored=stored, height=160, placeholder=hint)
        logs = right.file_uploader(
            f"Agent logs{' :gray[(optional: the study has some)]' if items.count(scope) else ''}",
            accept_multiple_files=True,
            key=f"first-check.logs.{scope.study_id}",
        )
        judge = job_panel.pick_model("Judge", "first-check.judge")
        drafter = job_panel.pick_model(
            "Drafting model :gray[(optional: without one, only the layout varies)]",
            "first-check.drafter",
            temperature=drafting.TEMPERATURE,
        )
        with st.expander("Limits"):
            limits = job_panel.pick_limits("first-check.limits")

        def check(confirmed: bool = False) -> None:
            if not (text.strip() and (logs or items.count(scope)) and judge and limits is not None):
                raise EvenhandError("Give a policy, some logs and a judge, with limits that can be kept.")
            told = _imported(scope, text, logs)
            wanted = first_check.Check(RUN, Judge.of(judge), drafter, limits=limits)
            if not confirmed:
                raise Unconfirmed("\n".join([*told, *first_check.quote(scope, wanted).sentences]))
            first_check.start(scope, wanted)

        form.submit(
            "Start the check",
            check,
            done="The check has started.",
            busy="Reading the files",
            help="You see the calls and their cost before any is made.",
        )


def _imported(scope: Scope, text: str, logs: list[Any]) -> list[str]:
    """What the import said. It runs once for these files, though the button acts again after the question."""
    chosen = scope.study_id, text, [file.file_id for file in logs]
    if st.session_state.get("first-check.imported", [None])[0] != chosen:
        files = [("policy.md", io.BytesIO(text.encode())), *((file.name, file) for file in logs)]
        saved = Uploads(files, as_folder=False)
        st.session_state["first-check.imported"] = chosen, bring_in(scope, saved.paths[0], saved.paths[1:])
    return list(st.session_state["first-check.imported"][1])
