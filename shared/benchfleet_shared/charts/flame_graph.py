"""A differential flame graph, as a Vega spec with search and zoom."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from benchfleet_shared.charts.spec import Spec
from benchfleet_shared.charts.theme import FONT, Theme
from benchfleet_shared.model.stacks import Frame, Stacks
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1.jobs_pb2 import Explanation

_ROW_PIXELS = 20
_LEAST_WIDTH = 0.002
_MAX_BOXES = 1500
_LEGEND = (
    "Each box is a function, below its caller. Red grew and green shrank, the darker the more. "
    "A box is as wide as its time on the slower side. Click to zoom; the top box goes back."
)


@dataclass
class _Node:
    """A function at one place in the call tree, with its time there on base and on head."""

    total: list[float] = field(default_factory=lambda: [0, 0])
    own: list[float] = field(default_factory=lambda: [0, 0])
    children: dict[Frame, "_Node"] = field(default_factory=dict)
    width: float = 0

    def add(self, side: int, stacks: Stacks, seconds: float) -> None:
        per_sample = seconds / max(stacks.total(), 1)
        for stack, count in stacks.items():
            node = self
            for frame in stack:
                node.total[side] += count * per_sample
                node = node.children.setdefault(frame, _Node())
            node.total[side] += count * per_sample
            node.own[side] += count * per_sample

    def set_widths(self) -> float:
        """Code that runs on only one side must have room too."""
        self.width = max(self.own) + sum(each.set_widths() for each in self.children.values())
        return self.width


def flame_graph(explanation: Explanation, base: Stacks, head: Stacks, theme: Theme) -> Spec:
    root = _Node()
    root.add(0, base, explanation.base.seconds)
    root.add(1, head, explanation.head.seconds)
    root.set_widths()
    widest_first = sorted(
        _boxes(root, root, Frame("one call"), 0, 0), key=lambda e: e["x0"] - e["x1"]
    )
    boxes = widest_first[:_MAX_BOXES]
    return {
        "$schema": "https://vega.github.io/schema/vega/v6.json",
        "title": {"text": explanation.benchmark, "subtitle": [_LEGEND]},
        "autosize": "none",
        "height": _ROW_PIXELS * (1 + max(each["depth"] for each in boxes)),
        "data": [{"name": "boxes", "values": boxes}],
        "signals": [
            {
                "name": "search",
                "value": "",
                "bind": {"input": "search", "name": "Find a function "},
            },
            {
                "name": "zoom",
                "value": [0, 1],
                "on": [{"events": "rect:click", "update": "[datum.x0, datum.x1]"}],
            },
        ],
        "scales": [
            {
                "name": "x",
                "domain": {"signal": "zoom"},
                "range": "width",
                "zero": False,
                "clamp": True,
            }
        ],
        "marks": _marks(theme),
    }


def _boxes(root: _Node, node: _Node, frame: Frame, start: float, depth: int) -> Iterator[Spec]:
    change = node.total[1] - node.total[0]
    yield {
        "name": frame.function,
        "label": frame.label.lower(),
        "x0": round(start / root.width, 5),
        "x1": round((start + node.width) / root.width, 5),
        "depth": depth,
        "change": round(change / (abs(root.total[1] - root.total[0]) or root.width), 3),
        "tooltip": f"{frame.label}\nWith callees: {_times(node.total)}\nAlone: {_times(node.own)}",
    }
    for each, child in sorted(node.children.items()):
        if child.width >= _LEAST_WIDTH * root.width:
            yield from _boxes(root, child, each, start, depth + 1)
        start += child.width


def _times(seconds: list[float]) -> str:
    return " → ".join(format_value(each, "s") for each in seconds)


def _marks(theme: Theme) -> list[Spec]:
    left, right = "scale('x', datum.x0)", "scale('x', datum.x1)"
    top = f"datum.depth * {_ROW_PIXELS}"
    is_found = "search && indexof(datum.label, lower(search)) >= 0"
    darkness = "(search ? 0.15 : 0.55) * min(abs(datum.change), 1)"
    box = {
        "x": {"signal": left},
        "x2": {"signal": f"max({left}, {right} - 1)"},
        "y": {"signal": top},
        "height": {"value": _ROW_PIXELS - 1},
    }
    colour = {
        "fill": [
            {"test": is_found, "value": theme.other},
            {"test": "datum.change > 0", "value": theme.bad},
            {"value": theme.good},
        ],
        "fillOpacity": {"signal": f"{is_found} ? 0.55 : {darkness}"},
        "tooltip": {"field": "tooltip"},
        "description": {"field": "tooltip"},
        "cursor": {"value": "pointer"},
    }
    name = {
        "x": {"signal": f"{left} + 4"},
        "y": {"signal": f"{top} + 14"},
        "text": {"signal": f"{right} - {left} > 24 ? datum.name : ''"},
        "limit": {"signal": f"{right} - {left} - 8"},
        "fill": {"value": theme.ink},
        "font": {"value": FONT},
        "fontSize": {"value": 12},
    }
    quiet = {"from": {"data": "boxes"}, "interactive": False, "aria": False}
    return [
        {"type": "rect", **quiet, "encode": {"update": box | {"fill": {"value": theme.band}}}},
        {"type": "rect", "from": {"data": "boxes"}, "encode": {"update": box | colour}},
        {"type": "text", **quiet, "encode": {"update": name}},
    ]
