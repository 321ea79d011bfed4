"""A Judge Card as text, JSON, Markdown or one self-contained HTML file."""

import re
import textwrap
from collections.abc import Callable
from typing import NamedTuple

from db.errors import EvenhandError
from judging.cards.model import Card
from judging.cards.render import headline, provenance, sections
from judging.cards.render.document import one_line, render_page
from judging.cards.render.sections import Rows, Section

WIDTH = 100
# An underscore inside a word, as in U_rate, is no emphasis.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|#&~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[\w+-]+:)")


def render(card: Card, format: str) -> str:
    if format not in FORMATS:
        raise EvenhandError(f"There is no card format {format!r}. Choose from: {', '.join(FORMATS)}.")
    return FORMATS[format].write(card)


def headline_html(card: Card) -> str:
    """The gauges and tiles that open the HTML card, for the Results page."""
    return render_page(__package__, "headline.html", gauges=headline.gauges(card), tiles=headline.tiles(card))


def text_table(rows: Rows) -> str:
    return "\n".join(_columns(_cells(rows)))


def _sections(card: Card) -> list[Section]:
    findings = [
        sections.deductions(card),
        sections.split(card),
        sections.history(card),
        sections.delta(card),
        sections.ambiguity(card),
        sections.sliced(card.by_dataset if len(card.by_dataset) > 1 else []),
        sections.irrelevant(card),
        sections.threshold(card),
        sections.arms(card),
        sections.accuracy(card),
        sections.health(card),
        provenance.audits(card),
        sections.published(card),
        provenance.design(card),
        provenance.labelling(card),
        provenance.agreement(card.agreement),
    ]
    return [section for section in findings if section.rows]


def _lists(card: Card) -> dict[str, list[str]]:
    steps = [] if card.frozen else [step.text for step in headline.steps(card)]
    found = {"What would narrow this": steps, "Limits of this card": card.notes}
    return {title: lines for title, lines in found.items() if lines}


def _gauge_title(gauge: headline.Gauge) -> str:
    return f"{gauge.name}: {gauge.value}" + (f" ({gauge.band})" if gauge.band else "")


def _text(card: Card) -> str:
    blocks = [one_line(f"Judge Card: {card.run}") + "\n" + _wrap(headline.byline(card))]
    blocks += [
        f"{_gauge_title(gauge)}\n{_wrap(f'{gauge.meaning} {gauge.sampling}', '  ')}"
        for gauge in headline.gauges(card)
    ]
    blocks.append("\n".join(_columns([[t.name, t.value, t.detail] for t in headline.tiles(card)])))
    blocks += [
        "\n".join([title, *(_wrap(line, "  - ") for line in lines)]) for title, lines in _lists(card).items()
    ]
    for section in _sections(card):
        table = textwrap.indent(text_table(section.rows), "  ")
        notes = [_wrap(note, "  - ") for note in section.notes]
        blocks.append(
            "\n".join([section.title, "─" * len(section.title), _wrap(section.text), table, *notes])
        )
    return "\n\n".join(blocks)


def _markdown(card: Card) -> str:
    blocks = [f"# Judge Card: {_escaped(card.run)}", _escaped(headline.byline(card))]
    blocks += [
        f"**{_gauge_title(gauge)}.** {_escaped(f'{gauge.meaning} {gauge.sampling}'.strip())}"
        for gauge in headline.gauges(card)
    ]
    blocks.append(
        _pipe_table([{"Figure": t.name, "Value": t.value, "Detail": t.detail} for t in headline.tiles(card)])
    )
    for title, lines in _lists(card).items():
        blocks += [f"## {title}", "\n".join(f"- {_escaped(line)}" for line in lines)]
    for section in _sections(card):
        blocks += [f"## {section.title}", _escaped(section.text), _pipe_table(section.rows)]
        blocks += map(_escaped, section.notes)
    return "\n\n".join(blocks)


def _html(card: Card) -> str:
    from judging.cards.render.charts import BY_SECTION  # late: Altair is slow to import

    return render_page(
        __package__,
        "card.html",
        card=card,
        byline=headline.byline(card),
        gauges=headline.gauges(card),
        tiles=headline.tiles(card),
        lists=_lists(card),
        sections=_sections(card),
        charts=BY_SECTION,
    )


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(one_line(text), WIDTH, initial_indent=indent, subsequent_indent=" " * len(indent))


def _cells(rows: Rows) -> list[list[str]]:
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def _columns(cells: list[list[str]]) -> list[str]:
    cells = [[one_line(cell) for cell in row] for row in cells]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))


def _pipe_table(rows: Rows) -> str:
    head, *body = (f"| {' | '.join(map(_escaped, row))} |" for row in _cells(rows))
    return "\n".join([head, "|" + " --- |" * len(rows[0]), *body])


class Format(NamedTuple):
    title: str
    extension: str
    write: Callable[[Card], str]


FORMATS = {
    "html": Format("HTML, with charts", "html", _html),
    "markdown": Format("Markdown", "md", _markdown),
    "text": Format("Text", "txt", _text),
    "json": Format("JSON", "json", lambda card: card.model_dump_json(indent=2)),
}
