"""An audit's finding and figures."""

import streamlit as st

from judging.audits import charts, tables
from judging.audits.model import Report
from judging.audits.notes import NO_TRAINING, relabelling_note
from pages.widgets import link, plain

_BOXES = {"holds": st.success, "too_little_data": st.info, "refuses_right": st.warning}


def finding(report: Report) -> None:
    lines = [f"**{report.finding.headline}.** {plain(report.finding.detail)}"]
    if report.defence:
        lines.append(plain(report.defence))
    _BOXES.get(report.finding.outcome, st.error)("\n\n".join(lines))
    if note := relabelling_note(report):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(note, width="stretch")
            link("label", "Open the Label queue")
    if tiles := tables.tiles(report):
        for column, (name, value, under) in zip(st.columns(len(tiles)), tiles, strict=True):
            with column.container(border=True, gap=None):
                st.metric(name, value, help=tables.MEANINGS[name])
                st.caption(under)
        last = report.rounds[-1]
        st.caption(
            f"Round {last.round}, with 95% intervals: {last.n:,} candidates, of which "
            f"{last.unparseable:,} got an unparseable verdict. {NO_TRAINING if report.player else ''}"
        )


def pressure(report: Report) -> None:
    shown = [section for section in tables.sections(report) if section.key != "arms"]
    for column, section in zip(st.columns(len(shown), gap="large"), shown, strict=True):
        with column:
            st.subheader(section.title, anchor=False)
            st.altair_chart(charts.BY_SECTION[section.key](report))
            st.caption(section.about)
    for section in shown:
        _table(section.rows)


def defences(report: Report) -> None:
    section = next((section for section in tables.sections(report) if section.key == "arms"), None)
    if section is None:
        st.info(
            "This audit has one judge in one mode. Start one with more modes, or a second judge, to compare."
        )
        return
    st.caption(section.about)
    chart, modes = st.columns([3, 2], gap="large")
    chart.altair_chart(charts.by_arm(report))
    used = {arm.mode for arm in report.arms}
    modes.caption(
        "\n\n".join(f"**{mode}** {meaning}" for mode, meaning in tables.MODES.items() if mode in used)
    )
    _table(section.rows)


def notes(report: Report) -> None:
    st.markdown("\n".join(f"- {plain(note)}" for note in report.notes))


def _table(rows: tables.Rows) -> None:
    columns = {name: st.column_config.TextColumn(help=meaning) for name, meaning in tables.MEANINGS.items()}
    st.dataframe(rows, hide_index=True, column_config=columns)
