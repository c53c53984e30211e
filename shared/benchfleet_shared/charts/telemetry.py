"""The state of the machine through a job's rounds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from benchfleet_shared.charts.labels import joined
from benchfleet_shared.charts.rounds import round_axis, voided_layers, voided_note
from benchfleet_shared.charts.spec import (
    TOOLTIP,
    Spec,
    chart_title,
    complete_spec,
    layer,
    legend_channels,
    line_colours,
    tooltip_text,
    value_axis,
)
from benchfleet_shared.charts.theme import Theme
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1.samples_pb2 import GpuReading, Round

_Points = list[tuple[float, float]]
_MAX_POINTS = 300


class _Gauge(NamedTuple):
    title: str
    unit: str
    fields: dict[str, str]
    """The name of each line, by the field that it draws."""
    factor: float = 1


_WAITS = {"cpu_pressure": "CPU", "memory_pressure": "memory", "io_pressure": "I/O"}
_MACHINE = (
    _Gauge(
        "Load from other processes",
        "cores",
        {"other_cores": "other processes", "load_average": "load"},
    ),
    _Gauge("Time spent waiting for resources", "%", _WAITS | {"steal": "hypervisor"}, 100),
    _Gauge("CPU clock", "MHz", {"frequency_mhz": "CPU"}),
)
_GPU = {
    "core_mhz": ("GPU clock", "MHz", 1.0),
    "celsius": ("GPU temperature", "°C", 1.0),
    "watts": ("GPU power", "W", 1.0),
    "used_bytes": ("GPU memory in use", "GiB", 2**-30),
}


def telemetry(rounds: Sequence[Round], theme: Theme) -> list[Spec]:
    """Returns a chart for each quantity that the machine reported."""
    panels: list[tuple[str, str, dict[str, _Points]]] = []
    for title, unit, fields, factor in _MACHINE:
        lines: defaultdict[str, _Points] = defaultdict(list)
        for each in rounds:
            for field, value in each.conditions.ListFields():
                if field.name in fields:
                    lines[fields[field.name]].append((each.number, value * factor))
        panels.append((title, unit, lines))
    readings = list(_gpu_readings(rounds))
    for name, (title, unit, factor) in _GPU.items():
        lines = defaultdict(list)
        for gpu, x, reading in readings:
            if reading.HasField(name):  # type: ignore[arg-type]
                lines[gpu].append((x, getattr(reading, name) * factor))
        panels.append((title, unit, lines))
    return [_chart(title, unit, found, rounds, theme) for title, unit, found in panels if found]


def _gpu_readings(rounds: Sequence[Round]) -> Iterator[tuple[str, float, GpuReading]]:
    """Yields each reading with its GPU's name and its position on the axis of rounds."""
    uuids = sorted({trace.uuid for each in rounds for trace in each.gpus})
    for each in rounds:
        for index, uuid in enumerate(uuids):
            traces = [trace for trace in each.gpus if trace.uuid == uuid and trace.readings]
            traces.sort(key=lambda trace: trace.side != each.first)
            whole, passed = sum(trace.readings[-1].seconds for trace in traces) or 1, 0.0
            for trace in traces:
                for reading in trace.readings:
                    x = each.number - 0.5 + (passed + reading.seconds) / whole
                    yield f"GPU {index + 1}", x, reading
                passed += trace.readings[-1].seconds


def _downsampled(line: _Points) -> _Points:
    """Keeps only the lowest and highest point of each group, so that a brief dip still shows."""
    if len(line) <= _MAX_POINTS:
        return line
    size = -(-2 * len(line) // _MAX_POINTS)
    groups = (line[start : start + size] for start in range(0, len(line), size))
    return sorted({end(each, key=lambda p: p[1]) for each in groups for end in (min, max)})


def _chart(
    title: str, unit: str, lines: dict[str, _Points], rounds: Sequence[Round], theme: Theme
) -> Spec:
    data = [
        {
            "x": round(x, 3),
            "y": round(y, 3),
            "line": name,
            "tip": tooltip_text(f"Round {x:.0f}", f"{name}: {format_value(y, unit)}"),
        }
        for name, line in lines.items()
        for x, y in _downsampled(line)
    ]
    x = round_axis(rounds)
    # From zero, so that a quiet machine looks quiet.
    y = value_axis([0, *(value for line in lines.values() for _, value in line)])
    channels = legend_channels(list(lines), line_colours(theme))
    dot = {"type": "point", "filled": True, "opacity": 1, "size": 24 if len(data) < 200 else 6}
    only = list(lines) if len(lines) == 1 else []
    body = {
        "title": chart_title(title, [joined([*only, unit, voided_note(rounds)])]),
        "height": 120,
        "data": {"values": data},
        "layer": [
            *voided_layers(rounds, theme),
            layer(None, {"type": "line", "strokeWidth": 1.25}, x=x, y=y, color=channels["color"]),
            layer(None, dot, x=x, y=y, tooltip=TOOLTIP, **channels),
        ],
    }
    return complete_spec(body, theme)
