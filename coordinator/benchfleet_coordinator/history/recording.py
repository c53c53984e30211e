"""Turns a job's rounds into points of its branch's series."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlmodel import Session, col

from benchfleet_coordinator.history.importing import IMPORTED
from benchfleet_coordinator.store import repositories, series
from benchfleet_coordinator.store.tables.core import Attempt, Job, Repository, Run
from benchfleet_coordinator.store.tables.history import HistoryEntry, Series
from benchfleet_shared.model.plan import Mode
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.rules import rule_for, with_present_names
from benchfleet_shared.model.samples import Sample, Side
from benchfleet_shared.rpc.convert import enum_member, enum_word, from_message
from benchfleet_shared.v1 import agent_pb2, jobs_pb2, samples_pb2

REFERENCE = "reference"
_EXACT_SERIES = series.OF_SUITE.where(
    col(Series.exact).is_(True), col(Series.hardware) != IMPORTED, col(Series.variant) == ""
)


def hardware_name(gpus: Sequence[jobs_pb2.Gpu], machine: jobs_pb2.Hardware) -> str:
    """The `hardware` of the series that a job with these GPUs feeds."""
    counts = Counter(gpu.model for gpu in gpus)
    described = (f"{count} × {model}" for model, count in sorted(counts.items()))
    return ", ".join([*described, machine.cpu_model])


@dataclass(frozen=True)
class FinishedJob:
    """A job with its run, its last attempt and that attempt's outcome."""

    run: Run
    job: Job
    attempt: Attempt
    outcome: agent_pb2.Outcome

    @property
    def feeds_series(self) -> bool:
        """Whether its values go into the history. Head's do even if base could not be built."""
        failure = self.outcome.failure
        only_base = self.outcome.stop_reason and failure.side == samples_pb2.SIDE_BASE
        complete = self.outcome.ending == agent_pb2.ENDING_MEASURED or only_base
        return bool(self.run.branch and complete)

    @property
    def lacks_a_base(self) -> bool:
        return self.feeds_series and not (self.run.base_sha or self.job.plan.HasField("reference"))

    @cached_property
    def _interleaved(self) -> frozenset[str]:
        return frozenset(self.outcome.interleaved_benchmarks)

    def mode_of(self, benchmark: str) -> Mode:
        mode = enum_member(self.outcome.mode, Mode, jobs_pb2.Mode)
        return mode if mode and benchmark not in self._interleaved else Mode.INTERLEAVED

    @property
    def cell(self) -> dict[str, str]:
        return self.run.departures | self.job.cell

    @property
    def aliases(self) -> dict[str, str]:
        """Maps a name that may be stored to the name of that benchmark now."""
        declared = self.job.plan.aliases
        former = self.outcome.former_names
        return {old: declared.get(new, new) for old, new in former.items()} | dict(declared)

    @property
    def hardware(self) -> str:
        return hardware_name(self.outcome.gpus, self.attempt.hardware)

    @property
    def environment(self) -> dict[str, str]:
        hardware = self.attempt.hardware
        outcome = self.outcome
        facts = {
            "host": hardware.hostname,
            "os": hardware.os,
            "cpus": str(hardware.cpus),
            "executor": enum_word(outcome.executor, jobs_pb2.Executor),
            "image": outcome.image,
            "driver": outcome.gpus and hardware.nvidia.driver,
            "cuda": outcome.gpus and hardware.nvidia.cuda,
        }
        return {name: str(value) for name, value in facts.items() if value}


@dataclass(frozen=True)
class Recording:
    """The rows that one job adds to the history, ready to be stored."""

    finished: FinishedJob
    entry: HistoryEntry
    series: list[dict[str, Any]]
    points: list[dict[str, Any]]
    packages: str

    def store(self, session: Session) -> None:
        run = self.finished.run
        aliases = self.finished.aliases
        if self.packages:
            self.entry.packages_id = series.add_packages(session, self.packages)
        series.add(session, self.series, [self.entry], self.points)
        live = {each["benchmark"] for each in self.series}
        if gone := {old: new for old, new in aliases.items() if old not in live}:
            series.rename(session, run, gone)
        # A force push may have removed this commit while it was measured, or replaced others.
        repositories.request_scan(session, session.get_one(Repository, run.repository_id))


def record(finished: FinishedJob, samples: Sequence[Sample], now: datetime) -> Recording:
    """One point for each benchmark and metric: the median of the job's rounds."""
    run = finished.run
    plan = finished.job.plan
    assert run.branch
    entry = HistoryEntry(
        repository_id=run.repository_id,
        branch=run.branch,
        sha=run.head_sha,
        subject=run.subject,
        run_id=run.id,
        environment=finished.environment,
        on_branch=True,
    )
    shared = {
        "repository_id": run.repository_id,
        "branch": run.branch,
        "suite": run.suite,
        "cell": finished.cell,
        "hardware": finished.hardware,
    }
    recording = Recording(finished, entry, [], [], finished.outcome.packages)
    policy = with_present_names(from_message(plan.policy, Policy), finished.outcome.former_names)
    variants = variant_names(plan)
    for (side, benchmark, metric, unit), row_samples in _by_row(samples, variants).items():
        rule = rule_for(benchmark, metric, policy)
        values = [each.value for each in row_samples]
        declared_exact = row_samples[0].exact if rule.exact is None else rule.exact
        series_row = series.with_id(
            **shared,
            variant=variants[side],
            benchmark=benchmark,
            mode=finished.mode_of(benchmark),
            metric=metric,
            unit=unit,
            better=rule.better or row_samples[0].better,
            primary=row_samples[0].primary,
            exact=declared_exact and len(set(values)) == 1,
        )
        recording.series.append(series_row)
        place = {"series_id": series_row["id"], "depth": run.depth, "measured_at": now}
        recording.points.append(
            place | {"entry_id": entry.id, "value": statistics.median(values), "samples": values}
        )
    return recording


def variant_names(plan: jobs_pb2.Plan) -> dict[Side, str]:
    """The variant name of each side that gets points.

    A base that is another commit gets none, since that commit has had its own run.
    """
    head, *base = plan.sides
    base_name = REFERENCE if plan.HasField("reference") else base and base[0].name
    return {Side.HEAD: head.name} | ({Side.BASE: base_name} if base_name else {})


def _by_row(
    samples: Sequence[Sample], sides: dict[Side, str]
) -> dict[tuple[Side, str, str, str], list[Sample]]:
    broken = {(each.side, each.benchmark) for each in samples if each.failed}
    rows = defaultdict(list)
    for each in samples:
        usable = math.isfinite(each.value) and (each.side, each.benchmark) not in broken
        if usable and each.side in sides:
            rows[each.side, each.benchmark, each.metric, each.unit].append(each)
    return rows


@dataclass(frozen=True)
class PreviousPoint:
    """A cell's exact metrics as they were last measured, to serve as a base."""

    samples: list[Sample]
    earlier: list[Sample]
    """The last known values of metrics that the previous point lacks."""
    sha: str
    measured_at: datetime


def previous_point(session: Session, finished: FinishedJob) -> PreviousPoint | None:
    """The previous values of the job's exact metrics, if there are any.

    Other hardware is used if need be. Otherwise a regression would pass whenever a cell changed
    agents.
    """
    run = finished.run
    aliases = finished.aliases
    found = [
        (point, row)
        for row in series.of_suite(session, run, _EXACT_SERIES)
        if row.cell == finished.cell
        for point in series.newest_points(session, [row.id], 1, before=run)
    ]
    if not found:
        return None
    found.sort(key=lambda each: (each[1].hardware == finished.hardware, each[0][:3]))
    newest, series_row = found[-1]
    if series_row.hardware != finished.hardware:
        finished.outcome.caveats.append(
            f"The previous point is from other hardware: {series_row.hardware}."
        )
    previous = PreviousPoint([], [], newest.sha, newest.measured_at)
    for point, row in found:
        named = aliases.get(row.benchmark, row.benchmark), row.metric, row.unit
        sample = Sample(1, Side.BASE, *named, point.value, row.better, row.primary, exact=True)
        is_in_newest = point.entry_id == newest.entry_id
        (previous.samples if is_in_newest else previous.earlier).append(sample)
    return previous
