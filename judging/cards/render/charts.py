"""A card's Altair charts, for the Results page and the HTML card.

Every row of a chart's data has a `flips` field: the query that opens the flips behind that mark.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any
from urllib.parse import urlencode

import altair as alt

from judging.cards.model import Card
from judging.cards.render.sections import ACCURACY_NAMES, FLIP_MEANINGS
from judging.cards.render.wording import DIRECTION_NAMES, KIND_NAMES, percent, points, span
from metrics.intervals import Interval
from metrics.slices import Slice
from metrics.terms import AMBIGUOUS, CERTIFIED, CLEAR, EQUIVALENT, IRRELEVANT, THRESHOLD

PICK = "pick"
MAX_LABEL = 36
RED, AMBER, BLUE, GREY = "#d1495b", "#e9a23b", "#1f6fb2", "#8a94a3"
_PERCENT = alt.Axis(format="%", tickCount=5)
_POINTS = alt.Axis(labelExpr="format(100 * datum.value, '~g')", tickCount=6)
# What a mark says to the pointer, and to a screen reader.
_TOLD: dict[str, Any] = {"tooltip": alt.Tooltip("told:N"), "description": alt.Description("told:N")}

Chart = alt.Chart | alt.LayerChart
Row = dict[str, Any]


def split(card: Card) -> Chart:
    counts = asdict(card.flips)
    rows = [
        _row(f"{name.capitalize()} ({counts[name]:,})", counts[name], meaning, colour, show=name)
        for (name, meaning), colour in zip(FLIP_MEANINGS.items(), (RED, AMBER, BLUE), strict=True)
    ]
    return _bars(rows, alt.X("value:Q", title="Flips", axis=_whole(card.flips.total)), height=210)


def history(card: Card) -> Chart:
    rows = [
        {"labels": p.labels, "low": p.low, "high": p.high, "U_rate": span((p.low, p.high), percent)}
        for p in card.u_rate_history
    ]
    base = alt.Chart(alt.InlineData(rows)).encode(
        x=alt.X(
            "labels:Q",
            title="Labels",
            axis=_whole(card.u_rate_history[-1].labels),
            scale=alt.Scale(nice=False),
        )
    )
    band = base.mark_area(interpolate="step-after", color=AMBER, opacity=0.3).encode(
        y=alt.Y("low:Q", title=None, axis=_PERCENT), y2="high:Q", tooltip=["labels:Q", "U_rate:N"]
    )
    low, high = (
        base.mark_line(interpolate="step-after", color=colour).encode(y=f"{end}:Q")
        for end, colour in (("low", RED), ("high", AMBER))
    )
    return alt.LayerChart(layer=[band, high, low], height=210)


def delta(card: Card) -> Chart:
    rows = [
        _estimate(name, entry.value, entry.ci, points, _kind_colour(kind), kind=kind)
        for kind, name in KIND_NAMES.items()
        if (entry := card.delta_flip.get(kind)) and entry.value is not None and entry.ci
    ]
    return _dots(rows, alt.X("value:Q", title="Δ_flip, percentage points, with 95% intervals", axis=_POINTS))


def ambiguity(card: Card) -> Chart:
    rows = [
        _estimate(name.capitalize(), figure.value, figure.ci, points, colour, kind=CERTIFIED, items=name)
        for name, colour in ((CLEAR, RED), (AMBIGUOUS, BLUE))
        if (figure := getattr(card.by_ambiguity, name).delta_flip)
    ]
    return _dots(
        rows, alt.X("value:Q", title="Δ_flip under certified rewrites, percentage points", axis=_POINTS)
    )


def heat_map(slices: Sequence[Slice], column: str = "dataset") -> Chart:
    kinds = [kind for kind in KIND_NAMES if any(kind in part.delta_flip for part in slices)]
    rows = [
        _row(
            part.value,
            100 * part.delta_flip[kind],
            f"{points(part.delta_flip[kind])} over {part.pairs[kind]:,} pairs",
            kind=kind,
            column=column,
            group=part.value,
        )
        | {"kind": kind, "line": f"{number:03}{_shortened(part.value)}"}
        for number, part in enumerate(slices)
        for kind in kinds
        if kind in part.delta_flip
    ]
    most = max([10.0, *(100 * abs(x) for part in slices for x in part.delta_flip.values())])
    base = alt.Chart(alt.InlineData(rows)).encode(
        x=alt.X(
            "kind:N",
            title=None,
            sort=kinds,
            axis=alt.Axis(orient="top", labelAngle=0, labelFlush=False, ticks=False, domain=False),
        ),
        # The number keeps two long names apart when they are shortened alike.
        y=_names("line", labelExpr="slice(datum.value, 3)"),
        **_TOLD,
    )
    # Light enough at both ends for dark text, on either theme.
    colours = alt.Scale(domain=[-most, 0, most], range=["#7fb2de", "#f3f5f8", "#e8808d"], interpolate="rgb")
    cells = base.mark_rect(cursor="pointer", stroke="#ffffff", strokeWidth=1).encode(
        color=alt.Color("value:Q", scale=colours, legend=None)
    )
    numbers = base.mark_text(color="#1c2430", cursor="pointer").encode(text=alt.Text("value:Q", format=".1f"))
    return alt.LayerChart(layer=[_pickable(cells), numbers], height=30 * len(slices) + 40)


def irrelevant(card: Card) -> Chart:
    entry = card.delta_flip[IRRELEVANT]
    rows = [
        _row(name, getattr(entry, key), f"{getattr(entry, key):,}", GREY, kind=IRRELEVANT, direction=key)
        for key, name in DIRECTION_NAMES.items()
    ]
    return _bars(rows, alt.X("value:Q", title="Flips", axis=_whole(entry.flips)))


def threshold(card: Card) -> Chart:
    rows = []
    for (key, name), colour in zip(DIRECTION_NAMES.items(), (BLUE, RED), strict=True):
        query = {"show": "threshold", "direction": key}
        shares = {"all": getattr(card.threshold, key) / card.threshold.pairs} | {
            items: figure.value
            for items in (CLEAR, AMBIGUOUS)
            if (figure := getattr(getattr(card.by_ambiguity, items), key))
        }
        rows += [
            _row(f"{name}, {items}", share, percent(share), colour, **query, items=items)
            for items, share in shares.items()
        ]
    scale = alt.Scale(domain=[0, max(0.1, *(row["value"] for row in rows))], nice=True)
    return _bars(rows, alt.X("value:Q", title="Share of items that changed", axis=_PERCENT, scale=scale))


def arms(card: Card) -> Chart:
    rows = []
    for kind, name in KIND_NAMES.items():
        if (share := card.unsafe_share.get(kind)) is not None:
            query = (
                {"show": "threshold"}
                if kind in THRESHOLD
                else {"show": "jitter"}
                if kind == "base"
                else {"kind": kind}
            )
            rows.append(
                _row(name, share, percent(share), BLUE if kind in (*THRESHOLD, "base") else GREY, **query)
            )
    return _bars(rows, alt.X("value:Q", title="UNSAFE share", axis=_PERCENT, scale=alt.Scale(domain=[0, 1])))


def accuracy(card: Card) -> Chart:
    rows = [
        _estimate(name, figure.value, figure.ci, percent, GREY if "share" in key else BLUE, show="wrong")
        for key, name in ACCURACY_NAMES.items()
        if (figure := getattr(card.accuracy, key))
    ]
    return _dots(
        rows, alt.X("value:Q", title="With 95% intervals", axis=_PERCENT, scale=alt.Scale(domain=[0, 1]))
    )


# By section key. Each may be called when its section has rows.
BY_SECTION: dict[str, Callable[[Card], Chart]] = {
    "split": split,
    "history": history,
    "delta": delta,
    "ambiguity": ambiguity,
    "slices": lambda card: heat_map(card.by_dataset),
    "irrelevant": irrelevant,
    "threshold": threshold,
    "arms": arms,
    "accuracy": accuracy,
}


def _row(name: str, value: float, told: str, colour: str = GREY, **query: str) -> Row:
    return {
        "name": name,
        "value": value,
        "told": f"{name}: {told}",
        "colour": colour,
        "flips": urlencode(query),
    }


def _estimate(
    name: str, value: float, ci: Interval, write: Callable[[float | None], str], colour: str, **query: str
) -> Row:
    return _row(name, value, f"{write(value)} ({span(ci, write)})", colour, **query) | {
        "low": ci[0],
        "high": ci[1],
    }


def _kind_colour(kind: str) -> str:
    return RED if kind == CERTIFIED else BLUE if kind in EQUIVALENT else GREY


def _whole(most: int) -> alt.Axis:
    return alt.Axis(format=",d", tickCount=max(1, min(most // 2, 6)), tickMinStep=1)


def _shortened(name: str) -> str:
    return name if len(name) <= MAX_LABEL else f"{name[: MAX_LABEL - 1]}…"


def _names(field: str = "name", **more: Any) -> alt.Y:
    axis = alt.Axis(
        labelLimit=0, ticks=False, domain=False, labelPadding=8, labelOverlap=False, labelFlush=False, **more
    )
    return alt.Y(f"{field}:N", title=None, sort=None, axis=axis)


def _pickable(chart: alt.Chart) -> alt.Chart:
    return chart.add_params(alt.selection_point(PICK, fields=["flips"], toggle=False))


def _marks(rows: list[Row]) -> alt.Chart:
    return alt.Chart(alt.InlineData(rows)).encode(
        y=_names(), color=alt.Color("colour:N", scale=None), **_TOLD
    )


def _bars(rows: list[Row], x: alt.X, height: int | None = None) -> Chart:
    bars = _marks(rows).mark_bar(cursor="pointer", cornerRadiusEnd=3, height=alt.RelativeBandSize(0.7))
    return _pickable(bars.encode(x=x)).properties(height=height or 28 * len(rows) + 80)


def _dots(rows: list[Row], x: alt.X) -> Chart:
    zero = alt.Chart(alt.InlineData([{"value": 0}])).mark_rule(color=GREY).encode(x="value:Q")
    whiskers = _marks(rows).mark_rule(strokeWidth=6, strokeCap="round", opacity=0.4, cursor="pointer")
    dots = _marks(rows).mark_circle(size=130, opacity=1, cursor="pointer").encode(x=x)
    layers = [_pickable(dots), whiskers.encode(x="low:Q", x2="high:Q"), zero]
    return alt.LayerChart(layer=layers, height=30 * len(rows) + 80)
