"""One benchmark's values, round by round."""

import math
from collections.abc import Sequence

from benchfleet_shared.charts.labels import axis_unit, joined, side_names
from benchfleet_shared.charts.spec import (
    TOOLTIP,
    Datum,
    Spec,
    chart_title,
    complete_spec,
    layer,
    legend_channels,
    quantitative,
    tooltip_text,
    value_axis,
)
from benchfleet_shared.charts.theme import Theme
from benchfleet_shared.text.metrics import metric_label
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.samples_pb2 import SIDE_HEAD, Round


def by_round(
    job: pb.Job, rounds: Sequence[Round], benchmark: str, metric: str, theme: Theme
) -> Spec | None:
    samples = [
        (each, sample)
        for each in rounds
        for sample in each.samples
        if sample.benchmark == benchmark and sample.metric == metric
        if math.isfinite(sample.value) and not sample.failed
    ]
    if not samples:
        return None
    unit = samples[-1][1].unit
    samples = [(each, sample) for each, sample in samples if sample.unit == unit]
    size, unit_name = axis_unit((sample.value for _, sample in samples), unit)
    names = side_names(job)
    data: list[Datum] = []
    for each, sample in samples:
        side = names[sample.side == SIDE_HEAD]
        value = f"{side}: {format_value(sample.value, unit)}"
        about = tooltip_text(f"Round {each.number}", value, _why_voided(each))
        data.append({"x": each.number, "y": sample.value / size, "line": side, "tip": about})
    sides = sorted({sample.side == SIDE_HEAD for _, sample in samples})
    channels = legend_channels(
        [names[s] for s in sides], [(theme.base, theme.head)[s] for s in sides]
    )
    x, y = round_axis(rounds), value_axis([datum["y"] for datum in data])
    dot = {"type": "point", "filled": True, "opacity": 1, "size": 40 if len(rounds) < 50 else 16}
    body = {
        "title": chart_title(
            benchmark, [joined([metric_label(metric), unit_name, voided_note(rounds)])]
        ),
        "height": 150,
        "data": {"values": data},
        "layer": [
            *voided_layers(rounds, theme),
            layer(None, {"type": "line", "strokeWidth": 1}, x=x, y=y, color=channels["color"]),
            layer(None, dot, x=x, y=y, tooltip=TOOLTIP, **channels),
        ],
    }
    return complete_spec(body, theme)


def round_axis(rounds: Sequence[Round]) -> Spec:
    numbers = [each.number for each in rounds]
    first, last = min(numbers), max(numbers)
    scale = {"domain": [first - 0.5, last + 0.5], "nice": False, "zero": False}
    ticks = {"values": sorted(numbers)} if last - first < 6 else {"tickCount": 6}
    return quantitative(
        "x", scale=scale, axis={"grid": False, "format": "d", "title": "round", **ticks}
    )


def voided_layers(rounds: Sequence[Round], theme: Theme) -> list[Spec]:
    """Returns the layers that shade each voided round and mark it with a cross."""
    data: list[Datum] = [
        {
            "x": each.number,
            "from": each.number - 0.5,
            "to": each.number + 0.5,
            "tip": tooltip_text(f"Round {each.number}", _why_voided(each)),
        }
        for each in rounds
        if each.disturbances
    ]
    if not data:
        return []
    x = round_axis(rounds)
    shade = {"type": "rect", "color": theme.band}
    cross = {"type": "text", "color": theme.unsure, "text": "×", "fontSize": 15}
    return [
        layer(data, shade, x=x | {"field": "from"}, x2={"field": "to"}, tooltip=TOOLTIP),
        layer(data, cross, x=x, y={"value": -8}, tooltip=TOOLTIP, description=TOOLTIP),
    ]


def voided_note(rounds: Sequence[Round]) -> str:
    return "× marks a voided round" if any(each.disturbances for each in rounds) else ""


def _why_voided(each: Round) -> str:
    causes = dict.fromkeys(one.cause for one in each.disturbances)
    return f"Voided: {'; '.join(causes)}" if causes else ""
