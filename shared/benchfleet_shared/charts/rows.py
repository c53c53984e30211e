"""Chooses the findings that a run's charts show, and labels them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from benchfleet_shared.charts.labels import (
    describe_speedup,
    format_factor,
    joined,
    label,
    natural_order,
    side_names,
)
from benchfleet_shared.charts.theme import Theme
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.units import OPS_PER_SECOND, SECONDS
from benchfleet_shared.model.verdicts import Comparison, Finding, Verdict
from benchfleet_shared.rpc.convert import from_message
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import verdicts_pb2

_CHANGED = (Verdict.REGRESSED, Verdict.IMPROVED)
_NOT_SHOWN_TO_CHANGE = (Verdict.UNCHANGED, Verdict.INCONCLUSIVE)


@dataclass(frozen=True)
class ChartRow:
    """One metric of one benchmark in one cell, with its label in a chart."""

    label: str
    job: pb.Job
    sides: tuple[str, str]
    finding: Finding

    @property
    def values(self) -> list[tuple[int, float]]:
        """The values that exist, each with its side's index in `sides`."""
        both = enumerate((self.finding.base, self.finding.head))
        return [(side, value) for side, value in both if value is not None]

    @property
    def ratio(self) -> float | None:
        change = self.finding.change
        return 1 + change if change is not None and change > -1 else None

    @property
    def is_speed(self) -> bool:
        return _is_time(self.finding) or _is_rate(self.finding)

    @property
    def speedup(self) -> float | None:
        """How many times as fast head is as base. Meaningful only if `is_speed`."""
        return self.ratio and (1 / self.ratio if self.finding.unit == SECONDS else self.ratio)

    @property
    def may_differ(self) -> bool:
        """False if the verdict is unchanged or inconclusive."""
        return self.finding.verdict not in _NOT_SHOWN_TO_CHANGE

    @property
    def speed_summary(self) -> str:
        verdict = self.finding.verdict
        if self.speedup is None:
            return "" if verdict == Verdict.MEASURED else verdict
        return (
            describe_speedup(self.speedup)
            if self.may_differ
            else f"{format_factor(self.speedup)} {verdict}"
        )

    def colour(self, theme: Theme) -> str:
        verdict = self.finding.verdict
        return theme.ink if verdict == Verdict.MEASURED else theme.of_verdict(verdict)


def findings(job: pb.Job) -> Sequence[Finding]:
    return _decoded(job.comparison.SerializeToString())


@lru_cache(maxsize=2)
def _decoded(comparison: bytes) -> Sequence[Finding]:
    """Decodes findings. Cached, because a page's table and each of its charts need them."""
    return from_message(verdicts_pb2.Comparison.FromString(comparison), Comparison).findings


def times(run: pb.Run) -> list[ChartRow]:
    return _each_benchmark(run, lambda found: _pick_metric(found, _is_time, SECONDS))


def rates(run: pb.Run) -> list[ChartRow]:
    return _each_benchmark(run, lambda found: _pick_metric(found, _is_rate, OPS_PER_SECOND))


def speeds(run: pb.Run) -> list[ChartRow]:
    """Returns a row for each benchmark's time, or else for its rate."""

    def pick(found: list[Finding]) -> Finding | None:
        return _pick_metric(found, _is_time, SECONDS) or _pick_metric(
            found, _is_rate, OPS_PER_SECOND
        )

    return _each_benchmark(run, pick)


def primaries(run: pb.Run) -> list[ChartRow]:
    return _each_benchmark(run, lambda found: found[0])


def judged(run: pb.Run) -> list[ChartRow]:
    """Returns a row for every metric whose change was judged."""
    return [
        ChartRow(label(joined([name, "" if each.primary else each.metric])), job, sides, each)
        for name, job, sides, found in _benchmarks(run)
        for each in found
        if each.verdict in (*_CHANGED, *_NOT_SHOWN_TO_CHANGE)
    ]


def most_important(rows: Sequence[ChartRow], limit: int) -> list[ChartRow]:
    """Returns `limit` rows: regressions, improvements, the largest changes, the largest values."""

    def rank(row: ChartRow) -> tuple[bool, bool, float, float]:
        verdict, size = row.finding.verdict, abs(math.log(row.ratio or 1))
        return verdict != _CHANGED[0], verdict != _CHANGED[1], -size, -abs(row.finding.head or 0)

    return sorted(rows, key=rank)[:limit]


def by_name(rows: Sequence[ChartRow]) -> list[ChartRow]:
    return sorted(rows, key=lambda row: natural_order(row.label))


def omission_note(run: pb.Run, shown: int, total: int) -> str:
    """Says which rows and cells a chart leaves out. Empty if it leaves out none."""
    notes = [f"Shows the {shown} most important of {total:,} rows."] if shown < total else []
    if missing := sum(job.state != pb.STATE_SUCCEEDED for job in run.jobs):
        notes.append(f"Leaves out {plural(missing, 'cell')} with no result.")
    return " ".join(notes)


def _each_benchmark(run: pb.Run, pick: Callable[[list[Finding]], Finding | None]) -> list[ChartRow]:
    rows = [
        ChartRow(label(name), job, sides, finding)
        for name, job, sides, found in _benchmarks(run)
        if (finding := pick(found))
    ]
    return [row for row in rows if row.values]


def _benchmarks(run: pb.Run) -> Iterator[tuple[str, pb.Job, tuple[str, str], list[Finding]]]:
    """Yields each benchmark of each cell, with its primary metric first."""
    jobs = [job for job in run.jobs if job.state == pb.STATE_SUCCEEDED]
    names = {each.name for job in jobs for each in job.comparison.findings}
    for job in jobs:
        cell = cell_label(job.cell) if len(run.jobs) > 1 else ""
        sides = side_names(job)
        by_benchmark: defaultdict[str, list[Finding]] = defaultdict(list)
        for each in sorted(findings(job), key=lambda each: not each.primary):
            by_benchmark[each.name].append(each)
        for name, found in by_benchmark.items():
            shown = cell if cell and len(names) == 1 else joined([name, cell])
            yield shown, job, sides, found


def _is_time(finding: Finding) -> bool:
    return finding.unit == SECONDS


def _is_rate(finding: Finding) -> bool:
    return finding.better == Better.HIGHER and finding.unit.endswith(("/s", "/sec", "ps", "PS"))


def _pick_metric(
    found: Sequence[Finding], fits: Callable[[Finding], bool], unit: str
) -> Finding | None:
    """Returns the first metric that fits, or else the reciprocal of a time or rate, in `unit`."""
    main = found[0]
    if fitting := next(filter(fits, found), None):
        # A metric that is not judged should claim no more than its benchmark's verdict does.
        unjudged = fitting.verdict == Verdict.MEASURED and main.verdict in _NOT_SHOWN_TO_CHANGE
        return replace(fitting, verdict=main.verdict) if unjudged else fitting
    source = next((each for each in found if each.unit in (SECONDS, OPS_PER_SECOND)), None)
    if source is None:
        return None
    base, head = (_reciprocal(each) for each in (source.base, source.head))
    ratio = None if source.change is None else _reciprocal(1 + source.change)
    change = None if ratio is None else ratio - 1
    return Finding(
        source.name, source.metric, unit, None, source.verdict, base=base, head=head, change=change
    )


def _reciprocal(value: float | None) -> float | None:
    return 1 / value if value and value > 0 and math.isfinite(1 / value) else None
