"""Groups trends into charts, names their lines, and places their points on the x axis."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from benchfleet_shared.charts.labels import joined, label, natural_order, signed_value
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.text.quantities import format_percent
from benchfleet_shared.v1 import jobs_pb2
from benchfleet_shared.v1.history_pb2 import Point, Series, StepChange, Trend


def grouped(trends: Iterable[Trend]) -> list[list[Trend]]:
    """Groups trends by cell, benchmark and metric, sorted by name. Empty trends are dropped."""
    groups: defaultdict[tuple[str, ...], list[Trend]] = defaultdict(list)
    for each in sorted(trends, key=lambda each: _distinguishing_fields(each.series)):
        if each.points:
            series = each.series
            name = series.benchmark, cell_label(series.cell), series.metric, series.unit
            groups[*name, series.suite].append(each)
    return [groups[name] for name in sorted(groups, key=lambda n: list(map(natural_order, n)))]


def title(trends: Sequence[Trend]) -> str:
    cells = {cell_label(each.series.cell) for each in trends}
    return label(joined([trends[0].series.benchmark, cells.pop() if len(cells) == 1 else ""]))


def line_names(trends: Sequence[Trend]) -> list[str]:
    """Names each trend by the fields in which it differs from the others."""
    traits = [_distinguishing_fields(each.series) for each in trends]
    differs = [len(set(column)) > 1 for column in zip(*traits, strict=True)]
    names = [
        label(joined(trait for trait, shown in zip(each, differs, strict=True) if shown))
        or "unknown"
        for each in traits
    ]
    return [
        f"{name} ({index + 1})" if names.count(name) > 1 else name
        for index, name in enumerate(names)
    ]


def step_size(step: StepChange, unit: str) -> str:
    if step.HasField("change"):
        return format_percent(step.change, signed=True)
    return label(signed_value(step.after - step.before, unit), 16)


def day(point: Point) -> str:
    return point.measured_at.ToJsonString()[:10] if point.HasField("measured_at") else ""


def x_positions(trends: Sequence[Trend]) -> list[list[int]]:
    """Returns each point's x, so that every trend keeps its order and equal commits line up."""
    waiting = [list(zip(_keys(each), each.points, strict=True))[::-1] for each in trends]
    left = Counter(key for line in waiting for key, _ in line)
    found: list[list[int]] = [[] for _ in trends]
    place = 0
    while fronts := [line[-1] for line in waiting if line]:
        ready = Counter(key for key, _ in fronts)
        # Prefer a commit that is next in every trend that has it. Break ties by time.
        _, _, chosen = min((ready[k] < left[k], p.measured_at.seconds, k) for k, p in fronts)
        for line, own in zip(waiting, found, strict=True):
            if line and line[-1][0] == chosen:
                line.pop()
                own.append(place)
        left[chosen] -= ready[chosen]
        place += 1
    return found


def _keys(trend: Trend) -> list[tuple[str, int]]:
    """Returns a key for each point. A commit measured again gets a new key, and so a new x."""
    seen: Counter[str] = Counter()
    keys = []
    for point in trend.points:
        name = point.commit or day(point)
        seen[name] += 1
        keys.append((name, seen[name]))
    return keys


def _distinguishing_fields(series: Series) -> tuple[str, ...]:
    mode = enum_word(series.mode, jobs_pb2.Mode) or ""
    return series.variant, cell_label(series.cell), series.hardware, mode, series.branch
