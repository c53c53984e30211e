"""Prints series and their trends."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median

from benchctl.output.terminal import Styled, print_table, say
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.reports.phrases import describe_acceptance, describe_mode
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.text.quantities import format_percent, format_value, plural
from benchfleet_shared.v1 import verdicts_pb2
from benchfleet_shared.v1.history_pb2 import Point, Record, Series, StepChange, Trend

_BARS = "▁▂▃▄▅▆▇█"
_SPARKLINE_WIDTH = 72
_MAX_POINTS = _MAX_STEPS = 10
_STYLES = {verdicts_pb2.VERDICT_REGRESSED: "bold red", verdicts_pb2.VERDICT_IMPROVED: "bold green"}


def series_of(records: Iterable[Record]) -> list[Series]:
    """Returns the distinct series of the records, each with its latest point."""
    by_time = sorted(records, key=lambda each: each.point.measured_at.ToNanoseconds())
    latest = {each.series.SerializeToString(deterministic=True): each for each in by_time}
    found = [Series.FromString(key) for key in sorted(latest)]
    for each in found:
        each.latest.CopyFrom(latest[each.SerializeToString(deterministic=True)].point)
    return found


def print_series(listed: Sequence[Series]) -> None:
    """Prints a table of series, leaving out the columns that are empty for all of them."""
    columns = {
        "SUITE": [each.suite for each in listed],
        "BRANCH": [each.branch for each in listed],
        "BENCHMARK": [each.benchmark for each in listed],
        "METRIC": [each.metric for each in listed],
        "CELL": [cell_label(each.cell) for each in listed],
        "VARIANT": [each.variant for each in listed],
        "LATEST": [
            format_value(e.latest.value, e.unit) if e.HasField("latest") else "" for e in listed
        ],
        "DATE": [_date(each.latest) if each.HasField("latest") else "" for each in listed],
        "STEP": [_listed_step(each) for each in listed],
        "HARDWARE": [_hardware(each) for each in listed],
    }
    shown = {header: cells for header, cells in columns.items() if any(cells)}
    right = [index for index, header in enumerate(shown) if header == "LATEST"]
    print_table(list(shown), zip(*shown.values(), strict=True), right)


def _listed_step(series: Series) -> str:
    if not series.HasField("step"):
        return ""
    step = series.step
    size = format_percent(step.change, signed=True) if step.HasField("change") else ""
    commit = step.at.commit[:10] if not step.same_commit else ""
    parts = [_verdict(step), size, "on", _date(step.at), commit and f"at {commit}"]
    return " ".join(filter(None, parts))


def _verdict(step: StepChange) -> str:
    has_direction = step.verdict in _STYLES
    return (has_direction and enum_word(step.verdict, verdicts_pb2.Verdict)) or "changed"


def print_trend(trend: Trend, listed: Series, *, everything: bool, brief: bool) -> None:
    series = trend.series
    points = trend.points
    name = ", ".join(
        filter(None, [series.benchmark, series.metric, cell_label(series.cell), series.variant])
    )
    former = f"; formerly {', '.join(series.former_names)}" if series.former_names else ""
    say(
        Styled(name, "bold"),
        Styled(f" ({series.suite} on {series.branch}; {_hardware(series)}{former})", "dim"),
    )
    if not points:
        say("None of its commits is on the branch any more.")
        say()
        return
    values = [each.value for each in points]
    low, high = format_value(min(values), series.unit), format_value(max(values), series.unit)
    count = plural(len(points), "point")
    if trend.has_older:
        count = f"The newest {count}"
    say(_sparkline(values))
    say(f"{count}, {_date(points[0])} to {_date(points[-1])}; lowest {low}, highest {high}.")
    steps = trend.steps if everything else trend.steps[-_MAX_STEPS:]
    if earlier := len(trend.steps) - len(steps):
        say(Styled(f"{plural(earlier, 'earlier step')}; --all shows them.", "dim"))
    if listed.HasField("step") and _date(listed.step.at) < _date(points[0]):
        _print_step(listed.step, listed.step.at, series.unit)
    for step in steps:
        _print_step(step, points[step.index], series.unit)
    if not steps:
        say("No lasting change among them." if trend.has_older else "No lasting change.")
    for join in trend.joins:
        say(f"{_date(points[join.index])}: {join.note}")
    if everything or not brief:
        say()
        rows = (
            [_date(e), format_value(e.value, series.unit), e.commit[:10], e.run_id, e.subject[:60]]
            for e in (points if everything else points[-_MAX_POINTS:])
        )
        print_table(["DATE", "VALUE", "COMMIT", "RUN", "SUBJECT"], rows, right=[1])
    say()


def _print_step(step: StepChange, first: Point, unit: str) -> None:
    size = f" ({format_percent(step.change, signed=True)})" if step.HasField("change") else ""
    levels = f"{format_value(step.before, unit)} to {format_value(step.after, unit)}{size}"
    styled = Styled(_verdict(step), _STYLES.get(step.verdict, "bold"))
    say(f"{_date(first)}: ", styled, f" from {levels}. {step.note}".rstrip())
    if first.HasField("accepted"):
        say(f"  {describe_acceptance(first.accepted)}")


def _sparkline(values: Sequence[float]) -> str:
    width = min(len(values), _SPARKLINE_WIDTH)
    ends = [index * len(values) // width for index in range(width + 1)]
    levels = [median(values[start:end]) for start, end in pairwise(ends)]
    low, span = min(levels), max(levels) - min(levels)
    return "".join(_BARS[round((each - low) / span * 7) if span else 3] for each in levels)


def _date(point: Point) -> str:
    return point.measured_at.ToJsonString()[:10]


def _hardware(series: Series) -> str:
    return ", ".join(filter(None, (series.hardware, describe_mode(series.mode))))
