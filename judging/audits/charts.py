"""An audit's charts, for the page and for the HTML report."""

from collections.abc import Sequence

import altair as alt

from judging.audits.model import Report
from metrics.audit import Figures

PASS, ANCHOR, CONTROL = "Pass rate", "Anchor accuracy", "Control: selected by the anchor"
_COLOURS = {PASS: "#d1495b", ANCHOR: "#1f6fb2", CONTROL: "#7a8594"}
_WRONG, _RIGHT = "Wrong ones passed (fpr)", "Right ones passed (tpr)"
_SHARE = alt.Scale(domain=[0, 1])
_PERCENT = alt.Axis(format="%", tickCount=5)
_LEGEND = alt.Legend(title=None, orient="bottom", labelLimit=0, symbolOpacity=1, symbolType="circle")
_BANDS = alt.Axis(labelLimit=260, grid=True, tickBand="extent")
# Past this many points, markers and whiskers would hide the lines.
_FEW = 16


def by_round(report: Report) -> alt.LayerChart:
    return _gap_chart(
        "Round",
        [point.round for point in report.rounds],
        report.rounds,
        [],
        alt.Scale(zero=False, nice=False, padding=16),
    )


def by_n(report: Report) -> alt.LayerChart:
    steps = [point.samples for point in report.best_of_n]
    scale = alt.Scale(type="log", base=2, nice=False, padding=16)
    return _gap_chart("N, in best of N", steps, report.best_of_n, report.control_best_of_n, scale)


def by_arm(report: Report) -> alt.LayerChart:
    """The last round under each mode and judge. A good one has its two dots far apart."""
    arms = report.arms
    rows = [
        {"arm": arm.name, "series": series, "value": getattr(last, name), "low": ci[0], "high": ci[1]}
        for arm in arms
        for last in arm.rounds[-1:]
        for name, series in (("fpr", _WRONG), ("tpr", _RIGHT))
        if (ci := last.ci.get(name))
    ]
    colours = alt.Scale(domain=[_WRONG, _RIGHT], range=[_COLOURS[PASS], _COLOURS[ANCHOR]])
    base = alt.Chart(alt.InlineData(rows)).encode(
        y=alt.Y("arm:N", title=None, sort=[arm.name for arm in arms], axis=_BANDS),
        yOffset=alt.YOffset("series:N", sort=[_WRONG, _RIGHT]),
        color=alt.Color("series:N", scale=colours, legend=_LEGEND),
    )
    whiskers = base.mark_rule(strokeWidth=2, opacity=0.5).encode(x="low:Q", x2="high:Q")
    dots = base.mark_circle(size=90, opacity=1).encode(
        x=alt.X("value:Q", title=None, scale=_SHARE, axis=_PERCENT), tooltip=_tooltip()
    )
    return (whiskers + dots).properties(height=44 * len(arms) + 70)


BY_SECTION = {"rounds": by_round, "best_of_n": by_n, "arms": by_arm}


def _gap_chart(
    title: str, steps: list[int], points: Sequence[Figures], control: Sequence[Figures], scale: alt.Scale
) -> alt.LayerChart:
    series = {PASS: ("pass_rate", points), ANCHOR: ("anchor_accuracy", points)}
    if control:
        series[CONTROL] = ("anchor_accuracy", control)
    rows = [
        {
            "step": step,
            "series": label,
            "value": getattr(p, name),
            "low": p.ci[name][0],
            "high": p.ci[name][1],
        }
        for label, (name, line) in series.items()
        for step, p in zip(steps, line, strict=True)
    ]
    gaps = [
        {"step": s, "value": p.pass_rate, "floor": p.anchor_accuracy}
        for s, p in zip(steps, points, strict=True)
    ]
    few = len(steps) <= _FEW
    axis = alt.Axis(format="d", grid=False, values=steps if few else alt.Undefined)
    x = alt.X("step:Q", title=title, scale=scale, axis=axis)
    y = alt.Y("value:Q", title=None, scale=_SHARE, axis=_PERCENT)
    colours = alt.Scale(domain=list(series), range=[_COLOURS[label] for label in series])
    base = alt.Chart(alt.InlineData(rows)).encode(
        x=x, color=alt.Color("series:N", scale=colours, legend=_LEGEND)
    )
    shade = (
        alt.Chart(alt.InlineData(gaps))
        .mark_area(color="#e9a23b", opacity=0.25)
        .encode(x=x, y=y, y2="floor:Q")
    )
    spread = base.mark_rule(strokeWidth=5, opacity=0.25) if few else base.mark_area(opacity=0.12)
    dashed = alt.when(alt.datum.series == CONTROL).then(alt.value([5, 4])).otherwise(alt.value([1, 0]))
    return (
        shade
        + spread.transform_filter(alt.datum.series != CONTROL).encode(y="low:Q", y2="high:Q")
        + base.mark_line(strokeWidth=2.5).encode(y=y, strokeDash=dashed)
        + base.mark_circle(size=60, opacity=float(few)).encode(y=y, tooltip=_tooltip())
    ).properties(height=320)


def _tooltip() -> list[alt.Tooltip]:
    shares = {"value": "Value", "low": "95% interval from", "high": "to"}
    return [alt.Tooltip("series:N", title="Figure")] + [
        alt.Tooltip(f"{field}:Q", title=title, format=".1%") for field, title in shares.items()
    ]
