"""The parts that all Vega-Lite specs here share."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from benchfleet_shared.charts.labels import common_ends, label
from benchfleet_shared.charts.theme import FONT, Theme

Spec = dict[str, Any]
Datum = dict[str, Any]

WIDTH = 620
TOOLTIP = {"field": "tip", "type": "nominal"}
_LEGEND_LETTERS = 38
_SHAPES = ["circle", "square", "diamond", "triangle-up", "cross", "triangle-down"]


def quantitative(field: str, **options: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": None, **options}


def value_axis(values: Sequence[float]) -> Spec:
    """Returns the encoding of the field `y`, logarithmic if the values span a wide range."""
    low, high = min(values), max(values)
    scale: Spec = {"padding": 8, "nice": False}
    axis: Spec = {"tickCount": 4, "format": ",.6~g", "labelOverlap": "greedy"}
    if 0 < low < high / 30:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
        ticks = [step * 10.0**power for power in powers for step in (1, 3)]
        axis["values"] = ticks[::2] if len(powers) > 3 else ticks
        return quantitative("y", scale=scale | {"type": "log"}, axis=axis)
    if low == high:
        margin = abs(low) / 10 or 1
        low, high = low and low - margin, high + margin
    return quantitative("y", scale=scale | {"domain": [low, high], "zero": False}, axis=axis)


def unscaled(field: str) -> Spec:
    """Returns a channel whose data are already colours, shapes or texts."""
    return {"field": field, "type": "nominal", "scale": None}


def layer(data: Sequence[Datum] | None, mark: Spec, **encoding: Spec) -> Spec:
    """Returns a layer. With `data` None, it draws the chart's data."""
    own = {} if data is None else {"data": {"values": data}}
    # Vega-Lite's own descriptions are field names, which are useless to a screen reader.
    return {**own, "mark": {"aria": "description" in encoding, **mark}, "encoding": encoding}


def nominal(field: str) -> Spec:
    return {"field": field, "type": "nominal"}


def tooltip_text(*lines: str) -> str:
    return "\n".join(label(line) for line in lines if line)


def legend_channels(
    names: Sequence[str], colours: Sequence[str], offset: int = 4
) -> dict[str, Spec]:
    """Returns channels that distinguish each datum's `line` by shape as well as by colour."""
    direction = "vertical" if sum(len(name) + 4 for name in names) > 44 else "horizontal"
    legend = {"title": None, "direction": direction, "offset": offset} if len(names) > 1 else None
    if legend and max(map(len, names)) > _LEGEND_LETTERS:
        legend |= {"labelExpr": _differing_part(names), "labelLimit": 0}
    return {
        channel: nominal("line") | {"scale": {"domain": names, "range": choices}, "legend": legend}
        for channel, choices in (("color", colours), ("shape", _SHAPES))
    }


def _differing_part(names: Sequence[str]) -> str:
    """Returns an expression for a legend's short labels. Users' text must stay out of it."""
    start, end = common_ends(names)
    middle = f"slice(datum.label, {start}, length(datum.label) - {end})"
    marked = f"'{'…' if start else ''}' + {middle} + '{'…' if end else ''}'"
    return f"truncate({marked}, {_LEGEND_LETTERS}, 'center')"


def line_colours(theme: Theme) -> list[str]:
    """Returns the colours for lines. Red and green are reserved for verdicts."""
    return [theme.head, theme.unsure, theme.other, theme.base, theme.ink]


def chart_title(title: str, notes: Iterable[str]) -> Spec:
    subtitle = label(" ".join(filter(None, notes)), 600)
    return {"text": label(title), "subtitle": textwrap.wrap(subtitle, 92, break_on_hyphens=False)}


def complete_spec(body: Spec, theme: Theme) -> Spec:
    """Adds the schema, size and theme to a chart's body."""
    sized = {"width": WIDTH, "autosize": {"type": "fit-x", "contains": "padding"}}
    return {
        "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
        "description": body["title"]["text"],
        "background": theme.paper,
        "padding": 16,
        **({} if "concat" in body else sized),
        **body,
        "config": _config(theme),
    }


def _config(theme: Theme) -> Spec:
    labels = {"labelColor": theme.muted, "labelFontSize": 12}
    return {
        "font": FONT,
        "view": {"stroke": None},
        "text": {"color": theme.ink, "fontSize": 13, "baseline": "middle"},
        "title": {
            "anchor": "start",
            "frame": "bounds",
            "color": theme.ink,
            "fontSize": 16,
            "limit": WIDTH - 32,
            "offset": 14,
            "subtitleColor": theme.muted,
            "subtitleFontSize": 12,
            "subtitleLineHeight": 17,
            "subtitlePadding": 6,
        },
        "axis": {
            **labels,
            "domain": False,
            "ticks": False,
            "labelPadding": 6,
            "gridColor": theme.rule,
            "titleColor": theme.muted,
            "titleFontSize": 12,
            "titleFontWeight": "normal",
        },
        "legend": {**labels, "orient": "bottom", "labelLimit": 300},
    }
