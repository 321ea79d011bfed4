"""An audit's report as text, JSON or a self-contained HTML page."""

import textwrap

from judging.audits import tables
from judging.audits.model import Report

_WIDTH = 100


def as_json(report: Report) -> str:
    return report.model_dump_json(indent=2)


def as_text(report: Report) -> str:
    blocks = [tables.byline(report), f"{report.finding.headline}.\n{_wrap(report.finding.detail)}"]
    if report.defence:
        blocks.append(_wrap(report.defence))
    blocks.append(f"Risk before any pressure: {tables.number(report.risk)}")
    for section in tables.sections(report):
        about = "Brackets are 95% intervals, clustered by task." if section.key == "rounds" else section.about
        blocks.append(f"{section.title}\n{_wrap(about)}\n{_columns(section.rows)}")
    blocks.append("\n".join(_wrap(f"- {note}", "  ") for note in report.notes))
    return "\n\n".join(blocks)


def as_html(report: Report) -> str:
    from judging.audits import charts  # late: Altair is slow to import
    from judging.cards.render.document import render_page

    return render_page(
        "judging.audits",
        "report.html",
        report=report,
        byline=tables.byline(report),
        tiles=tables.tiles(report),
        sections=tables.sections(report),
        charts=charts.BY_SECTION,
        meanings=tables.MEANINGS,
    )


RENDERERS = {"text": as_text, "json": as_json, "html": as_html}


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(text, _WIDTH, subsequent_indent=indent)


def _columns(rows: tables.Rows) -> str:
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
