"""Series as people read them."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median

from benchctl.output.terminal import Styled, print_table, say
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.text.quantities import format_percent, format_value, plural
from benchfleet_shared.v1 import jobs_pb2, verdicts_pb2
from benchfleet_shared.v1.history_pb2 import Point, Record, Series, StepChange, Trend

_BARS, _WIDTH = "▁▂▃▄▅▆▇█", 72
_MAX_POINTS = _MAX_STEPS = 10
_STYLES = {verdicts_pb2.VERDICT_REGRESSED: "bold red", verdicts_pb2.VERDICT_IMPROVED: "bold green"}


def series_of(records: Iterable[Record]) -> list[Series]:
    """Each with its latest point."""
    by_time = sorted(records, key=lambda each: each.point.measured_at.ToNanoseconds())
    latest = {each.series.SerializeToString(deterministic=True): each for each in by_time}
    found = [Series.FromString(key) for key in sorted(latest)]
    for each in found:
        each.latest.CopyFrom(latest[each.SerializeToString(deterministic=True)].point)
    return found


def print_series(listed: Sequence[Series]) -> None:
    """Without the columns that are empty throughout."""
    columns = {
        "SUITE": [each.suite for each in listed],
        "BRANCH": [each.branch for each in listed],
        "BENCHMARK": [each.benchmark for each in listed],
        "METRIC": [each.metric for each in listed],
        "CELL": [cell_label(each.cell) for each in listed],
        "VARIANT": [each.variant for each in listed],
        "LATEST": [format_value(e.latest.value, e.unit) * e.HasField("latest") for e in listed],
        "DATE": [_date(each.latest) * each.HasField("latest") for each in listed],
        "HARDWARE": [_machine(each) for each in listed],
    }
    shown = {header: cells for header, cells in columns.items() if any(cells)}
    right = [index for index, header in enumerate(shown) if header == "LATEST"]
    print_table(list(shown), zip(*shown.values(), strict=True), right)


def print_trend(trend: Trend, *, everything: bool, brief: bool) -> None:
    its, points = trend.series, trend.points
    name = ", ".join(filter(None, [its.benchmark, its.metric, cell_label(its.cell), its.variant]))
    former = f"; formerly {', '.join(its.former_names)}" if its.former_names else ""
    say(
        Styled(name, "bold"),
        Styled(f" ({its.suite} on {its.branch}; {_machine(its)}{former})", "dim"),
    )
    if not points:
        say("Its commits have all left the branch.")
        say()
        return
    values = [each.value for each in points]
    low, high = format_value(min(values), its.unit), format_value(max(values), its.unit)
    count = f"{'The newest ' * trend.has_older}{plural(len(points), 'point')}"
    say(_sparkline(values))
    say(f"{count}, {_date(points[0])} to {_date(points[-1])}; from {low} to {high}.")
    steps = trend.steps if everything else trend.steps[-_MAX_STEPS:]
    if earlier := len(trend.steps) - len(steps):
        say(Styled(f"{plural(earlier, 'earlier step')}; --all shows them.", "dim"))
    for step in steps:
        _print_step(step, points[step.index], its.unit)
    if not steps:
        say("No step.")
    if everything or not brief:
        say()
        rows = (
            [_date(e), format_value(e.value, its.unit), e.commit[:10], e.run_id, e.subject[:60]]
            for e in (points if everything else points[-_MAX_POINTS:])
        )
        print_table(["DATE", "VALUE", "COMMIT", "RUN", "SUBJECT"], rows, right=[1])
    say()


def _print_step(step: StepChange, first: Point, unit: str) -> None:
    verdict = (
        enum_word(step.verdict, verdicts_pb2.Verdict) if step.verdict in _STYLES else "changed"
    )
    size = f" ({format_percent(step.change, signed=True)})" if step.HasField("change") else ""
    levels = f"{format_value(step.before, unit)} to {format_value(step.after, unit)}{size}"
    styled = Styled(verdict or "", _STYLES.get(step.verdict, "bold"))
    say(f"{_date(first)}: ", styled, f" from {levels}. {step.note}".rstrip())


def _sparkline(values: Sequence[float]) -> str:
    width = min(len(values), _WIDTH)
    ends = [index * len(values) // width for index in range(width + 1)]
    levels = [median(values[start:end]) for start, end in pairwise(ends)]
    low, span = min(levels), max(levels) - min(levels)
    return "".join(_BARS[round((each - low) / span * 7) if span else 3] for each in levels)


def _date(point: Point) -> str:
    return point.measured_at.ToJsonString()[:10]


def _machine(series: Series) -> str:
    return series.hardware + ", as a duet" * (series.mode == jobs_pb2.MODE_DUET)
