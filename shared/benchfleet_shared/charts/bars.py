"""Latency and throughput: a pair of bars for each benchmark."""

import math
from collections.abc import Callable, Sequence

from benchfleet_shared.charts import rows
from benchfleet_shared.charts.labels import distinct_labels, label
from benchfleet_shared.charts.row_layout import Y, row_headings, text_width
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
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1 import control_pb2 as pb

_MAX_ROWS = 12
_LINE = 17
_GAP = 14
_MAX_SPREAD = 30
"""Above this ratio of values, the shortest bar on a common scale would be too short to see."""


def latency(run: pb.Run, theme: Theme) -> Spec | None:
    return _chart(run, rows.times(run), theme, "Latency", "Shorter is faster.")


def throughput(run: pb.Run, theme: Theme) -> Spec | None:
    return _chart(run, rows.rates(run), theme, "Throughput", "Longer is faster.")


def _chart(
    run: pb.Run, found: Sequence[ChartRow], theme: Theme, title: str, hint: str
) -> Spec | None:
    shown = rows.by_name(rows.most_important(found, _MAX_ROWS))
    if not shown:
        return None
    length_of, scale_note = _scale(shown)
    headings: list[Datum] = []
    bars: list[Datum] = []
    y = 8
    for row in shown:
        texts = {side: format_value(value, row.finding.unit) for side, value in row.values}
        about = tooltip_text(
            row.label, *(f"{row.sides[s]}: {texts[s]}" for s in texts), row.speed_summary
        )
        colour = row.colour(theme)
        headings.append(
            {
                "y": y,
                "label": row.label,
                "summary": row.speed_summary,
                "colour": colour,
                "tip": about,
            }
        )
        y += 3
        for side, value in row.values:
            y += _LINE
            length = round(length_of(row, value), 4)
            bars.append(
                {
                    "y": y,
                    "start": min(length, 0),
                    "end": max(length, 0),
                    "side": distinct_labels(row.sides, 14)[side],
                    "value": label(texts[side], 20),
                    "colour": (theme.base, theme.head)[side],
                    "tip": about,
                }
            )
        y += _LINE + _GAP
    named = any(row.finding.base is not None for row in shown)
    body = {
        "title": chart_title(
            title, [hint, scale_note, rows.omission_note(run, len(shown), len(found))]
        ),
        "height": y - _LINE - _GAP + 8,
        "layer": [*row_headings(headings), *_bar_layers(bars, named, theme)],
    }
    return complete_spec(body, theme)


def _bar_layers(bars: Sequence[Datum], named: bool, theme: Theme) -> list[Spec]:
    left = text_width([bar["side"] for bar in bars]) + 6 if named else 0
    right = text_width([bar["value"] for bar in bars]) + 6
    scale = {
        "domain": [min(bar["start"] for bar in bars), 1],
        "range": [left, {"expr": f"width - {right}"}],
        "nice": False,
    }
    end = quantitative("end", scale=scale, axis=None)
    small = {"type": "text", "align": "left", "fontSize": 12}
    muted = {**small, "color": theme.muted}
    sides = layer(bars, muted, x={"value": 0}, y=Y, text=nominal("side"))
    return [
        layer(
            bars,
            {"type": "rule", "strokeWidth": 12},
            x=end,
            x2={"field": "start"},
            y=Y,
            color=unscaled("colour"),
            tooltip=TOOLTIP,
        ),
        layer(bars, {**small, "dx": 6}, x=end, y=Y, text=nominal("value")),
        *([sides] if named else []),
    ]


def _scale(shown: Sequence[ChartRow]) -> tuple[Callable[[ChartRow, float], float], str]:
    """Returns the function that gives a bar's length, from -1 to 1, and a note on the scale."""
    sizes = [abs(value) for row in shown for _, value in row.values if value] or [1]
    least, most = min(sizes), max(sizes)
    one_unit = len({row.finding.unit for row in shown}) == 1
    if len(shown) == 1 or (one_unit and most <= least * _MAX_SPREAD):
        return lambda _, value: value / most, ""
    if not one_unit or any(len(row.values) > 1 for row in shown):
        return (
            lambda row, value: value and value / max(abs(each) for _, each in row.values),
            "Each benchmark has its own scale.",
        )

    def decades(value: float) -> float:
        return value and math.copysign(math.log10(abs(value)) - math.log10(least) + 0.5, value)

    return lambda _, value: decades(value) / decades(most), "The scale is logarithmic."
