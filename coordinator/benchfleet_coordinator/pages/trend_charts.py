"""Charts of how benchmarks have changed over a branch's commits."""

from collections.abc import Callable, Sequence

from benchfleet_coordinator.pages import trend_lines
from benchfleet_shared.charts.labels import axis_unit, joined, label
from benchfleet_shared.charts.rendering import render
from benchfleet_shared.charts.spec import (
    TOOLTIP,
    Datum,
    Spec,
    chart_title,
    complete_spec,
    layer,
    legend_channels,
    line_colours,
    nominal,
    quantitative,
    tooltip_text,
    unscaled,
    value_axis,
)
from benchfleet_shared.charts.theme import SCHEMES, Theme
from benchfleet_shared.model.verdicts import Verdict
from benchfleet_shared.rpc.convert import enum_member, enum_word
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1 import samples_pb2, verdicts_pb2
from benchfleet_shared.v1.history_pb2 import Point, Trend

PointUrl = Callable[[Trend, Point], str]
"""Returns the address that a point links to. Empty for no link."""

_MAX_PANELS = 12
_FEW_POINTS = 40
_STEP_WORDS: dict[Verdict | None, str] = {Verdict.REGRESSED: " worse", Verdict.IMPROVED: " better"}


def trend_files(trends: Sequence[Trend]) -> dict[str, bytes]:
    """Returns the overview as SVG files, by name."""
    return render(trend_specs(trends))


def trend_specs(trends: Sequence[Trend]) -> dict[str, Spec]:
    """Returns the overview in each colour scheme, by file name."""
    return {
        f"trend-{scheme}.svg": spec
        for scheme, theme in SCHEMES.items()
        if (spec := overview(trends, theme))
    }


def overhead_specs(overheads: Sequence[Trend]) -> dict[str, Spec]:
    """Returns the overview of these overheads in each colour scheme, by file name."""
    return {
        f"overhead-trend-{scheme}.svg": spec
        for scheme, theme in SCHEMES.items()
        if (spec := overview(overheads, theme, "Overhead over time"))
    }


def trend(trends: Sequence[Trend], theme: Theme, url: PointUrl) -> Spec | None:
    """Returns the chart of one benchmark and metric, with a line for each of `trends`."""
    trends = [each for each in trends if each.points]
    return complete_spec(_panel(trends, theme, url), theme) if trends else None


def overview(trends: Sequence[Trend], theme: Theme, title: str = "Trends") -> Spec | None:
    """Returns a grid of small charts of the primary series, for a static picture."""
    groups = trend_lines.grouped(each for each in trends if each.series.primary)
    if not groups:
        return None
    chosen = sorted(range(len(groups)), key=lambda i: -_last_step(groups[i]))[:_MAX_PANELS]
    width = 540 if len(groups) == 1 else 290
    panels = []
    for index in sorted(chosen):
        panel = _panel(groups[index], theme, None)
        panel["title"] |= {
            "text": label(panel["title"]["text"], width // 7),
            "subtitle": label(" ".join(panel["title"]["subtitle"]), width // 6),
            "fontSize": 13,
            "limit": width + 30,
            # The labels of steps take room too, and titles should line up.
            "offset": 6 if any(each.steps for each in groups[index]) else 21,
            "subtitlePadding": 3,
        }
        panels.append(panel | {"width": width, "height": 110})
    notes = ["In commit order. Dashed lines mark lasting changes."]
    if len(chosen) < len(groups):
        notes.append(
            f"{len(chosen)} of {len(groups):,} charts, chosen by the size of the latest step."
        )
    body = {
        "title": chart_title(title, notes),
        "concat": panels,
        "columns": 2,
        "spacing": 28,
        "resolve": {"scale": dict.fromkeys(("color", "shape"), "independent")},
    }
    return complete_spec(body, theme)


def _last_step(trends: Sequence[Trend]) -> float:
    # A step with no ratio is to or from zero, which is as large as any.
    return max((abs(each.steps[-1].change) or 1 for each in trends if each.steps), default=0)


def _panel(trends: Sequence[Trend], theme: Theme, url: PointUrl | None) -> Spec:
    """Returns one chart's body. Without `url` it is static: no tooltips, and fewer dots."""
    first = trends[0].series
    size, unit = axis_unit((point.value for each in trends for point in each.points), first.unit)
    names, positions = trend_lines.line_names(trends), trend_lines.x_positions(trends)
    several = len(trends) > 1
    last = max(own[-1] for own in positions)
    data: list[Datum] = []
    dotted: list[Datum] = []
    for each, name, own in zip(trends, names, positions, strict=True):
        line = [
            {"x": place, "y": point.value / size, "line": name}
            | (
                {"tip": _tip(each, point, name if several else ""), "url": url(each, point)}
                if url
                else {}
            )
            for place, point in zip(own, each.points, strict=True)
        ]
        data += line
        dotted += line if last < _FEW_POINTS else line[-1:]
    scale = {"domain": [-0.5, last + 0.5], "nice": False, "zero": False}
    x, y = quantitative("x", scale=scale, axis=None), value_axis([datum["y"] for datum in data])
    channels = legend_channels(names, line_colours(theme), offset=28)
    dot = {"type": "point", "filled": True, "opacity": 1, "size": 28}
    if url:
        # A transparent outline makes a small dot easier to point at.
        dot |= {"stroke": "transparent", "strokeWidth": 10, "size": 28 if last < 60 else 9}
        dots = layer(None, dot, x=x, y=y, tooltip=TOOLTIP, href=nominal("url"), **channels)
    else:
        dots = layer(dotted, dot, x=x, y=y, **channels)
    better = enum_word(first.better, samples_pb2.Better)
    is_shared = all(e.series.hardware == first.hardware and not e.joins for e in trends)
    hardware = first.hardware if is_shared else ""
    about = [first.metric, unit, f"{better} is better" if better else "", hardware if url else ""]
    return {
        "title": chart_title(trend_lines.title(trends), [joined(about)]),
        "height": 170,
        "data": {"values": data},
        "layer": [
            *_join_layers(trends, positions, x, theme),
            *_step_layers(trends, names, positions, x, theme),
            layer(None, {"type": "line", "strokeWidth": 1.5}, x=x, y=y, color=channels["color"]),
            dots,
            *_end_labels(trends, positions, theme),
        ],
    }


def _tip(each: Trend, point: Point, name: str) -> str:
    value = format_value(point.value, each.series.unit)
    return tooltip_text(
        value, name, joined([point.commit[:10], trend_lines.day(point)]), point.subject[:100]
    )


def _end_labels(trends: Sequence[Trend], positions: list[list[int]], theme: Theme) -> list[Spec]:
    """Labels the first and the last commit, in place of an x axis."""
    points = {
        place: point
        for each, own in zip(trends, positions, strict=True)
        for place, point in zip(own, each.points, strict=True)
    }
    ends = {max(points): ("right", "width"), 0: ("left", 0)}
    return [
        layer(
            [{"text": label(joined([points[place].commit[:7], trend_lines.day(points[place])]))}],
            {"type": "text", "align": align, "dy": 14, "fontSize": 11, "color": theme.muted},
            x={"value": x},
            y={"value": "height"},
            text=nominal("text"),
        )
        for place, (align, x) in ends.items()
    ]


def _join_layers(
    trends: Sequence[Trend], positions: list[list[int]], x: Spec, theme: Theme
) -> list[Spec]:
    data: list[Datum] = [
        {"x": own[join.index] - 0.5, "tip": tooltip_text(join.note)}
        for each, own in zip(trends, positions, strict=True)
        for join in each.joins
    ]
    rule = {"type": "rule", "stroke": theme.muted, "strokeWidth": 2, "opacity": 0.6}
    return [layer(data, rule, x=x, tooltip=TOOLTIP, description=TOOLTIP)] if data else []


def _step_layers(
    trends: Sequence[Trend], names: list[str], positions: list[list[int]], x: Spec, theme: Theme
) -> list[Spec]:
    span = max(own[-1] for own in positions) + 1
    steps = [
        (step, each.series.unit, name if len(trends) > 1 else "", own[step.index] - 0.5)
        for each, name, own in zip(trends, names, positions, strict=True)
        for step in each.steps
    ]
    data: list[Datum] = []
    for step, unit, name, at in sorted(steps, key=lambda s: -(abs(s[0].change) or 1)):
        verdict = enum_member(step.verdict, Verdict, verdicts_pb2.Verdict)
        text = trend_lines.step_size(step, unit) + _STEP_WORDS.get(verdict, "")
        levels = f"{format_value(step.before, unit)} → {format_value(step.after, unit)}"
        # Labels keep inside the chart, and a smaller step's gives way to a larger one's.
        centre = min(max(at, span * 0.15 - 0.5), span * 0.85 - 0.5)
        crowded = any(d["text"] and abs(d["centre"] - centre) < span * 0.3 for d in data)
        data.append(
            {
                "x": at,
                "centre": centre,
                "text": "" if crowded else text,
                "colour": theme.of_verdict(verdict),
                "tip": tooltip_text(text, name, levels, step.note),
            }
        )
    rule = {"type": "rule", "strokeDash": [3, 3]}
    text_mark = {"type": "text", "fontSize": 12, "fontWeight": "bold"}
    # Scales are shared by channel, and these colours are not those of the lines.
    layers = [
        layer(data, rule, x=x, stroke=unscaled("colour"), tooltip=TOOLTIP, description=TOOLTIP),
        layer(
            data,
            text_mark,
            x=x | {"field": "centre"},
            y={"value": -9},
            text=nominal("text"),
            fill=unscaled("colour"),
            tooltip=TOOLTIP,
        ),
    ]
    return layers if data else []
