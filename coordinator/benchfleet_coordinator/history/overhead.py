"""The overhead of one variant over the other, as a trend of its own."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.v1 import samples_pb2, verdicts_pb2
from benchfleet_shared.v1.history_pb2 import Point, StepChange, Trend


def of_suite(trends: Sequence[Trend], base_name: str, head_name: str) -> list[Trend]:
    """The overhead of each primary metric that has a trend for both variants."""
    if base_name == head_name:
        return []
    bases = {_identity(each): each for each in trends if each.series.variant == base_name}
    heads = (each for each in trends if each.series.variant == head_name and each.series.primary)
    found = (of_pair(bases[_identity(each)], each) for each in heads if _identity(each) in bases)
    return [each for each in found if each.points]


def of_pair(base: Trend, head: Trend) -> Trend:
    """How far head lies above base, in percent, wherever both were measured together."""
    base_values = {_occasion(point): point.value for point in base.points if point.value > 0}
    found = Trend(series=head.series, commit_url=head.commit_url)
    found.series.metric = (
        f"{head.series.metric} of {head.series.variant} over {base.series.variant}"
    )
    found.series.unit = "%"
    kept, ratios = [], []
    for index, point in enumerate(head.points):
        ratio = point.value / base_values.get(_occasion(point), math.nan)
        if math.isfinite(_percent(ratio)):
            kept.append(index)
            ratios.append(ratio)
            found.points.append(point)
            found.points[-1].value = _percent(ratio)
    notes = {bisect_left(kept, join.index): join.note for join in head.joins}
    for index, note in notes.items():
        if 0 < index < len(kept):
            found.joins.add(index=index, note=note)
    edges = [0, *(join.index for join in found.joins), len(kept)]
    found.steps.extend(_steps(found, ratios, pairwise(edges)) if kept else ())
    return found


def _steps(
    trend: Trend, ratios: Sequence[float], parts: Iterable[tuple[int, int]]
) -> Iterator[StepChange]:
    """The steps within each part. Ratios are searched, since percentages may be negative."""
    from benchfleet_coordinator.history.long_series import search  # NumPy loads slowly.

    for start, end in parts:
        for change in search(ratios[start:end], exact=trend.series.exact).change_points:
            index = start + change.index
            last, first = trend.points[index - 1].commit, trend.points[index].commit
            yield StepChange(
                index=index,
                before=_percent(change.before),
                after=_percent(change.after),
                verdict=_verdict(trend.series.better, rose=change.after > change.before),
                same_commit=bool(first) and first == last,
            )


def _verdict(better: int, *, rose: bool) -> verdicts_pb2.Verdict.ValueType:
    if not better:
        return verdicts_pb2.VERDICT_MEASURED
    gained = rose == (better == samples_pb2.BETTER_HIGHER)
    return verdicts_pb2.VERDICT_IMPROVED if gained else verdicts_pb2.VERDICT_REGRESSED


def _percent(ratio: float) -> float:
    return 100 * (ratio - 1)


def _identity(trend: Trend) -> tuple[object, ...]:
    of = trend.series
    return cell_label(of.cell), of.benchmark, of.metric, of.unit, of.hardware, of.mode


def _occasion(point: Point) -> tuple[object, ...]:
    return point.measured_at.ToMicroseconds(), point.commit, point.run_id
