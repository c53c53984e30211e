"""Profiles the benchmarks that changed, side after side, until each has its causes."""

import math
import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchfleet_agent.worker.measuring.rounds import RoundLoop
from benchfleet_agent.worker.profiling.causes import (
    MAX_RUNS,
    Cause,
    SideProfile,
    explains_most,
    find_causes,
    has_enough_samples,
)
from benchfleet_agent.worker.profiling.profilers import profilers_for
from benchfleet_agent.worker.profiling.sampling import Sampler
from benchfleet_agent.worker.profiling.sources import Sources
from benchfleet_agent.worker.profiling.trimming import is_own
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_agent.worker.workspace.artifacts import ArtifactWriter
from benchfleet_shared.git.command import Git
from benchfleet_shared.harnesses.contract import ProfilerKind, SingleRun
from benchfleet_shared.model.limits import MAX_PROFILE_BYTES
from benchfleet_shared.model.plan import Mode, Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.stacks import Frame, Stacks, write_folded
from benchfleet_shared.stats.likely_changes import TimeChange
from benchfleet_shared.v1 import jobs_pb2

_MAX_BENCHMARKS = 20
_LEAST_BUDGET_SECONDS = 60
_LEAST_SECONDS, _MOST_SECONDS = 1, 2
"""The work that a benchmark does on the slower side in one profiled run."""
_LEAST_SHARE_OF_WORK = 0.1
"""A side that is faster still makes more calls, or it would have too few samples."""
_SLOWDOWN = 10
"""A profiled run that takes this many times as long as its work is taken to hang."""
_SECONDS_TO_FINISH = 10
"""Profiling ends this long before the job's timeout."""
_NOT_REACHED = "profiling ran out of time or reached its limit; choose it alone with --bench"
_NO_CAUSE = (
    "No function's own time changed by more than the sampling noise. The change may be spread over "
    "many, or lie where the profiler cannot see."
)
_NO_DEBUG_INFORMATION = "Build with -g1 to get files, lines and inlined functions."


@dataclass
class _Target:
    """A benchmark to explain, and its samples so far."""

    number: int
    change: TimeChange
    runs: dict[Side, list[Stacks]] = field(default_factory=lambda: {side: [] for side in Side})

    def profiles(self) -> tuple[SideProfile, SideProfile]:
        base = SideProfile(self.runs[Side.BASE], self.change.base)
        return base, SideProfile(self.runs[Side.HEAD], self.change.head)


class Explainer:
    """The step of a job that follows the rounds."""

    def __init__(self, plan: Plan, loop: RoundLoop, mirror: Git, reporter: Reporter) -> None:
        assert plan.profile
        self._plan, self._loop, self._reporter = plan, loop, reporter
        self._sources = Sources(mirror, {each.side: each.commit for each in plan.sides})
        self._sampler = Sampler(plan, loop, self._sources, reporter)
        takes_turns = os.path.lexists(loop.runner.checkouts[Side.HEAD].takes_turns_file)
        self._profilers = profilers_for(plan.profile.command, loop.options.harness, takes_turns)
        self._profiler = self._profilers[0]
        self._budget_seconds = max(plan.schedule.budget_seconds, _LEAST_BUDGET_SECONDS)
        self._deadline = reporter.limits.deadline - _SECONDS_TO_FINISH

    def explain(
        self, changes: Sequence[TimeChange], artifacts: ArtifactWriter
    ) -> list[jobs_pb2.Explanation]:
        self._reporter.start_step(jobs_pb2.STEP_PROFILE, None, "Profiling what changed")
        caveats_so_far = len(self._reporter.caveats)
        targets = [_Target(number, each) for number, each in enumerate(changes, 1)]
        if time.monotonic() < self._deadline:
            self._sampler.prepare(self._deadline)
            self._sample_until_explained(targets[:_MAX_BENCHMARKS])
        del self._reporter.caveats[caveats_so_far:]  # They would seem to be about the rounds.
        return [self._explanation(each, artifacts) for each in targets]

    def _sample_until_explained(self, targets: Sequence[_Target]) -> None:
        ends = min(time.monotonic() + self._budget_seconds, self._deadline)
        seconds = min(max(self._budget_seconds / 4 / len(targets), _LEAST_SECONDS), _MOST_SECONDS)
        for profiler in self._profilers:
            self._profiler = profiler
            for each in targets:
                each.runs = {side: [] for side in Side}
            self._sample(targets, list(Side), seconds, ends)
            if self._sampler.problem or any(each.runs[Side.HEAD] != [{}] for each in targets):
                break
        for number in range(1, MAX_RUNS):
            targets = [each for each in targets if self._needs_more(each)]
            self._sample(targets, list(Side)[:: -1 if number % 2 else 1], seconds, ends)

    def _sample(
        self, targets: Sequence[_Target], sides: Sequence[Side], seconds: float, ends: float
    ) -> None:
        groups = [targets] if self._profiler.wraps_calls else [[each] for each in targets]
        for group in filter(None, groups):
            if time.monotonic() >= ends:
                return
            for side in sides:
                work = {str(each.number): self._work(each, side, seconds) for each in group}
                expected = sum(each.seconds for each in work.values()) + self._loop.warm_up_seconds
                deadline = min(time.monotonic() + 60 + _SLOWDOWN * expected, self._deadline)
                found = self._sampler.sample(self._profiler, side, work, deadline)
                for each in group:
                    each.runs[side].append(found[str(each.number)])

    def _work(self, target: _Target, side: Side, seconds: float) -> SingleRun:
        """The same calls for both sides, unless one is far faster."""
        name, slower = target.change.benchmark, max(target.change.base, target.change.head)
        old_names = [old for old, new in self._plan.aliases.items() if new == name]
        calls = math.ceil(seconds / slower)
        own = target.change.base if side == Side.BASE else target.change.head
        enough = math.ceil(_LEAST_SHARE_OF_WORK * seconds / own)
        return SingleRun([name, *old_names], calls * slower, max(calls, enough))

    def _needs_more(self, target: _Target) -> bool:
        base, head = target.profiles()
        if not (base.stacks and head.stacks):
            return False
        is_early = len(base.runs) < self._profiler.least_runs
        return is_early or not explains_most(self._causes(target), base, head)

    def _causes(self, target: _Target) -> list[Cause]:
        base, head = target.profiles()
        if len(base.runs) < self._profiler.least_runs:
            return []
        name, loop = target.change.benchmark, self._loop
        # A compiled benchmark runs in lockstep, and a command as a duet, only if it never waits.
        never_waits = loop.mode.name != Mode.INTERLEAVED and name not in loop.interleaved_benchmarks
        sees_all = self._profiler.sees_waiting or never_waits
        return find_causes(
            base,
            head,
            target.change.error,
            lambda function: sees_all or self._locate(function, base, head)[1],
        )

    def _locate(self, function: Frame, base: SideProfile, head: SideProfile) -> tuple[int, bool]:
        """The line that defines a function, on head if it ran there, and whether it was edited."""
        line, is_edited = 0, False
        for side, profile in zip(Side, (base, head), strict=True):
            if is_own(function) and (running := profile.busiest_line(function)):
                lines = self._sources.lines_of(side, function._replace(line=running))
                line = lines.start
                is_edited = is_edited or self._sources.is_changed(side, function.file, lines)
        return line, is_edited

    def _explanation(self, target: _Target, artifacts: ArtifactWriter) -> jobs_pb2.Explanation:
        change = target.change
        message = jobs_pb2.Explanation(benchmark=change.benchmark, metric=change.metric)
        base, head = target.profiles()
        if not has_enough_samples(base, head):
            problem = (
                (self._sampler.problem or self._profiler.no_samples) if head.runs else _NOT_REACHED
            )
            message.note = f"It has no profile, because {problem}."
            return message
        message.profiler = self._profiler.name
        stem = re.sub(r"[^\w.-]+", "-", change.benchmark, flags=re.ASCII)[-60:].strip("-")
        for side, profile, file in zip(
            Side, (base, head), (message.base, message.head), strict=True
        ):
            path = f"{side}/profiles/{target.number}-{stem}.folded"
            if artifacts.keep_bytes(write_folded(profile.stacks, MAX_PROFILE_BYTES), path):
                file.path, file.seconds = path, profile.seconds
        for cause in self._causes(target):
            line, is_edited = self._locate(cause.function, base, head)
            shown = Frame.parse(cause.function.label)
            message.causes.add(
                function=shown.function,
                file=shown.file.lstrip("/"),
                line=line,
                base=cause.base,
                head=cause.head,
                in_diff=is_edited,
                callee=Frame(cause.callee).label,
            )
            if is_own(shown) and not line and self._profiler.name == ProfilerKind.PERF:
                message.note = _NO_DEBUG_INFORMATION
        if not message.causes:
            message.note = _NO_CAUSE
        return message
