"""The charts Changes and Overhead: each benchmark's change in percent, with its interval."""

from collections.abc import Sequence

from benchfleet_shared.charts import rows
from benchfleet_shared.charts.labels import label, signed_value
from benchfleet_shared.charts.row_layout import Y, row_headings
from benchfleet_shared.charts.rows import ChartRow
from benchfleet_shared.charts.spec import (
    TOOLTIP,
    Datum,
    Spec,
    chart_title,
    complete_spec,
    layer,
    nominal,
    quantitative,
    tooltip_text,
    unscaled,
)
from benchfleet_shared.charts.theme import Theme
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.rules import rule_for
from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.verdicts import Verdict
from benchfleet_shared.reports import phrases
from benchfleet_shared.rpc.convert import from_message
from benchfleet_shared.v1 import control_pb2 as pb

_MAX_OVERHEAD_ROWS = 12
_LINEAR_UP_TO = 0.5
_SHAPES = {
    Verdict.REGRESSED: "triangle-up",
    Verdict.IMPROVED: "triangle-down",
    Verdict.INCONCLUSIVE: "diamond",
    Verdict.UNCHANGED: "circle",
}


def changes(run: pb.Run, theme: Theme, limit: int = 20) -> Spec | None:
    found = rows.judged(run)
    shown = rows.most_important(found, limit)
    if not shown:
        return None
    headings, marks = [], []
    for index, row in enumerate(shown):
        finding = row.finding
        y = 16 + 48 * index
        colour = theme.of_verdict(finding.verdict)
        summary = label(f"{phrases.format_finding(finding).change} {finding.verdict}", 28)
        headings.append(_heading(row, y, summary, colour))
        if mark := _mark(row, y + 19):
            policy = from_message(row.job.policy, Policy)
            threshold = rule_for(finding.name, finding.metric, policy).threshold
            # A threshold is a ratio of costs, so the band reaches less far below zero than above.
            band = {"from": 1 / (1 + threshold) - 1, "to": threshold}
            marks.append(mark | band | {"colour": colour, "shape": _SHAPES[finding.verdict]})
    scale, axis, scale_note = _axis(marks, ("low", "high", "change", "from", "to"))

    def x(field: str) -> Spec:
        return quantitative(field, scale=scale, axis=axis)

    coloured = {"y": Y, "color": unscaled("colour"), "tooltip": TOOLTIP}
    wide = {"type": "rule", "strokeWidth": 16, "color": theme.rule}
    dot = {"type": "point", "filled": True, "size": 130, "opacity": 1}
    drawn = [
        layer(marks, wide, x=x("from"), x2={"field": "to"}, y=Y),
        *_tracks(marks, x("zero"), theme),
        layer(
            marks, {"type": "rule", "strokeWidth": 2}, x=x("low"), x2={"field": "high"}, **coloured
        ),
        layer(marks, dot, x=x("change"), shape=unscaled("shape"), **coloured),
    ]
    notes = [
        f"{_direction(shown)}. Lines are intervals, and the grey band is the threshold.",
        scale_note,
        rows.omission_note(run, len(shown), len(found)),
    ]
    body = {
        "title": chart_title("Changes", notes),
        "height": 48 * len(shown),
        "layer": [*row_headings(headings), *(drawn if marks else [])],
    }
    return complete_spec(body, theme)


def overhead(run: pb.Run, theme: Theme) -> Spec | None:
    found = [row for row in rows.primaries(run) if len(row.values) == 2]
    shown = rows.by_name(rows.most_important(found, _MAX_OVERHEAD_ROWS))
    if not shown:
        return None
    headings, details, marks = [], [], []
    for index, row in enumerate(shown):
        texts = phrases.format_finding(row.finding)
        y = 16 + 68 * index
        (_, base), (_, head) = row.values
        difference = signed_value(row.finding.difference or head - base, row.finding.unit)
        hint = ", higher is better" if row.finding.better == Better.HIGHER else ""
        headings.append(_heading(row, y, label(texts.change, 20) + hint, theme.ink))
        values = f"{texts.base} → {texts.head} ({difference})"
        interval = label(texts.interval.removesuffix(" *"), 30)
        details.append({"y": y + 18, "values": label(values), "interval": interval})
        if mark := _mark(row, y + 37):
            marks.append(mark)
    scale, axis, scale_note = _axis(marks, ("low", "high", "change"))

    def x(field: str) -> Spec:
        return quantitative(field, scale=scale, axis=axis)

    small = {"type": "text", "fontSize": 12, "color": theme.muted}
    left = {**small, "align": "left", "limit": {"expr": "width - 7.5 * length(datum.interval)"}}
    bar = {"type": "rule", "strokeWidth": 12, "color": theme.head}
    whisker = {"type": "rule", "strokeWidth": 2, "color": theme.ink}
    drawn = [
        *_tracks(marks, x("zero"), theme),
        layer(marks, bar, x=x("zero"), x2={"field": "change"}, y=Y, tooltip=TOOLTIP),
        layer(marks, whisker, x=x("low"), x2={"field": "high"}, y=Y, tooltip=TOOLTIP),
    ]
    notes = [
        f"{_direction(shown)}.",
        "Thin lines are intervals." if any(row.finding.interval for row in shown) else "",
        scale_note,
        rows.omission_note(run, len(shown), len(found)),
    ]
    right = {**small, "align": "right"}
    body = {
        "title": chart_title("Overhead", notes),
        "height": 68 * len(shown) - 4,
        "layer": [
            *row_headings(headings),
            layer(details, left, x={"value": 0}, y=Y, text=nominal("values")),
            layer(details, right, x={"value": "width"}, y=Y, text=nominal("interval")),
            *(drawn if marks else []),
        ],
    }
    return complete_spec(body, theme)


def _direction(shown: Sequence[ChartRow]) -> str:
    pairs = {row.sides for row in shown}
    base, head = pairs.pop() if len(pairs) == 1 else ("base", "head")
    return f"From {label(base, 30)} to {label(head, 30)}"


def _tip(row: ChartRow) -> str:
    texts = phrases.format_finding(row.finding)
    interval = f" ({texts.interval.removesuffix(' *')})" if texts.interval else ""
    return tooltip_text(
        row.label,
        f"{row.sides[0]}: {texts.base}",
        f"{row.sides[1]}: {texts.head}",
        f"{texts.change}{interval}, {row.finding.verdict}",
    )


def _heading(row: ChartRow, y: int, summary: str, colour: str) -> Datum:
    return {"y": y, "label": row.label, "summary": summary, "colour": colour, "tip": _tip(row)}


def _mark(row: ChartRow, y: int) -> Datum | None:
    """Returns the datum to draw, or None if zero or negative values give no percentage."""
    change, interval = row.finding.change, row.finding.interval
    if change is None:
        return None
    low, high = (interval.low, interval.high) if interval else (change, change)
    return {"y": y, "zero": 0, "change": change, "low": low, "high": high, "tip": _tip(row)}


def _tracks(marks: Sequence[Datum], zero: Spec, theme: Theme) -> list[Spec]:
    """Draws a line and a zero tick for each row. A grid would run through the names."""
    track = {"type": "rule", "color": theme.rule}
    tick = {"type": "tick", "orient": "vertical", "size": 16, "color": theme.muted, "opacity": 1}
    return [
        layer(marks, track, x={"value": 0}, x2={"value": "width"}, y=Y),
        layer(marks, tick, x=zero, y=Y),
    ]


def _axis(marks: Sequence[Datum], fields: Sequence[str]) -> tuple[Spec, Spec, str]:
    """Returns the scale, its axis, and a note on them for the subtitle."""
    ends = [0, *(mark[field] for mark in marks for field in fields)]
    low, high = min(ends), max(*ends, 0.001)
    scale: Spec = {"domain": [low, high], "nice": False, "padding": 14}
    axis: Spec = {
        "orient": "top",
        "grid": False,
        "ticks": True,
        "labelPadding": 3,
        "labelOverlap": "greedy",
        "labelSeparation": 6,
        "labelExpr": "datum.value ? format(datum.value, '+,.3~%') : '0'",
    }
    if max(-low, high) <= _LINEAR_UP_TO:
        return scale, axis | {"tickCount": 5}, ""
    ticks = [-1, -0.5, -0.1, 0, 0.1, 0.5, *(10**power for power in range(7))]
    return (
        scale | {"type": "symlog", "constant": 0.02},
        axis | {"values": [tick for tick in ticks if low <= tick <= high]},
        "The axis is compressed away from zero.",
    )
