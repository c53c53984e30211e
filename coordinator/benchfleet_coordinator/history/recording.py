"""From a job's rounds to points of its branch's series."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlmodel import Session, col

from benchfleet_coordinator.history.importing import IMPORTED
from benchfleet_coordinator.store import repositories, series
from benchfleet_coordinator.store.tables.core import Attempt, Job, Repository, Run
from benchfleet_coordinator.store.tables.history import HistoryEntry, Series
from benchfleet_shared.model.plan import Mode
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.rules import rule_for
from benchfleet_shared.model.samples import Sample, Side
from benchfleet_shared.rpc.convert import enum_member, enum_word, from_message
from benchfleet_shared.v1 import agent_pb2, jobs_pb2, samples_pb2

REFERENCE = "reference"


@dataclass(frozen=True)
class FinishedJob:
    """A job, as its last attempt ended."""

    run: Run
    job: Job
    attempt: Attempt
    outcome: agent_pb2.Outcome

    @property
    def counts(self) -> bool:
        """Whether it feeds series. Head's values are whole even when base could not be built."""
        failure = self.outcome.failure
        only_base = self.outcome.stop_reason and failure.side == samples_pb2.SIDE_BASE
        whole = self.outcome.ending == agent_pb2.ENDING_MEASURED or only_base
        return bool(self.run.branch and whole)

    @property
    def lacks_a_base(self) -> bool:
        return self.counts and not (self.run.base_sha or self.job.plan.HasField("reference"))

    @property
    def cell(self) -> dict[str, str]:
        return self.run.departures | self.job.cell

    @property
    def hardware(self) -> str:
        cards = Counter(gpu.model for gpu in self.outcome.gpus)
        described = (f"{count} × {model}" for model, count in sorted(cards.items()))
        return ", ".join([*described, self.attempt.hardware.cpu_model])

    @property
    def environment(self) -> dict[str, str]:
        hardware, outcome = self.attempt.hardware, self.outcome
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
    measured: FinishedJob
    entry: HistoryEntry
    series: list[dict[str, Any]]
    points: list[dict[str, Any]]

    def store(self, session: Session) -> None:
        run, aliases = self.measured.run, self.measured.job.plan.aliases
        series.add(session, self.series, [self.entry], self.points)
        live = {each["benchmark"] for each in self.series}
        if gone := {old: new for old, new in aliases.items() if old not in live}:
            series.rename(session, run, gone)
        # The commit may have been pushed away while it was measured, or may replace others.
        repositories.request_scan(session, session.get_one(Repository, run.repository_id))


def record(measured: FinishedJob, samples: Sequence[Sample], now: datetime) -> Recording:
    run, plan = measured.run, measured.job.plan
    assert run.branch
    entry = HistoryEntry(
        repository_id=run.repository_id,
        branch=run.branch,
        sha=run.head_sha,
        subject=run.subject,
        run_id=run.id,
        environment=measured.environment,
        on_branch=True,
    )
    shared = {
        "repository_id": run.repository_id,
        "branch": run.branch,
        "suite": run.suite,
        "cell": measured.cell,
        "mode": enum_member(measured.outcome.mode, Mode, jobs_pb2.Mode) or Mode.INTERLEAVED,
        "hardware": measured.hardware,
    }
    recording = Recording(measured, entry, [], [])
    policy, variants = from_message(plan.policy, Policy), variant_names(plan)
    for (side, benchmark, metric, unit), own in _by_row(samples, variants).items():
        rule, values = rule_for(benchmark, metric, policy), [each.value for each in own]
        its = series.with_id(
            **shared,
            variant=variants[side],
            benchmark=benchmark,
            metric=metric,
            unit=unit,
            better=rule.better or own[0].better,
            primary=own[0].primary,
            exact=(own[0].exact if rule.exact is None else rule.exact) and len(set(values)) == 1,
        )
        recording.series.append(its)
        place = {"series_id": its["id"], "depth": run.depth, "measured_at": now}
        recording.points.append(
            place | {"entry_id": entry.id, "value": statistics.median(values), "samples": values}
        )
    return recording


def variant_names(plan: jobs_pb2.Plan) -> dict[Side, str]:
    """Of the sides that have points: a base that is another commit has had its own run."""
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
    """The exact metrics of a cell's previous point."""

    samples: list[Sample]
    earlier: list[Sample]
    """Those that were missing from it, as they last were."""
    sha: str
    measured_at: datetime


def previous_point(session: Session, measured: FinishedJob) -> PreviousPoint | None:
    """From other hardware if need be, or a fall would pass whenever a cell changed agents."""
    run, aliases = measured.run, measured.job.plan.aliases
    alike = (
        col(Series.exact).is_(True),
        col(Series.hardware) != IMPORTED,
        col(Series.variant) == "",
    )
    found = [
        (reading, row)
        for row in series.of_suite(session, run, *alike)
        if row.cell == measured.cell
        for reading in series.newest_points(session, [row.id], 1, before=run)
    ]
    if not found:
        return None
    found.sort(key=lambda each: (each[1].hardware == measured.hardware, each[0][:3]))
    newest, its = found[-1]
    if its.hardware != measured.hardware:
        measured.outcome.caveats.append(f"The previous point is of other hardware: {its.hardware}.")
    previous = PreviousPoint([], [], newest.sha, newest.measured_at)
    for reading, row in found:
        named = aliases.get(row.benchmark, row.benchmark), row.metric, row.unit
        sample = Sample(1, Side.BASE, *named, reading.value, row.better, row.primary, exact=True)
        is_in_newest = reading.entry_id == newest.entry_id
        (previous.samples if is_in_newest else previous.earlier).append(sample)
    return previous
