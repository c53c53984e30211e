"""Runs one side under a profiler, within a time limit, and reads the samples."""

import json
import shutil
import sysconfig
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchfleet_agent.processes import stop_descendants
from benchfleet_agent.worker.measuring.modes import INTERLEAVED
from benchfleet_agent.worker.measuring.modes.lockstep.mode import Lockstep
from benchfleet_agent.worker.measuring.rounds import RoundLoop
from benchfleet_agent.worker.profiling.profilers import Profiler, ProfileRequest
from benchfleet_agent.worker.profiling.sources import Sources
from benchfleet_agent.worker.profiling.trimming import Trimmer
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_shared.harnesses.contract import CompiledHarness, HarnessEnv, SingleRun
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.stacks import Stacks

_MAX_OUTPUT_BYTES = 64 << 20
_MAX_ERROR_BYTES = 16 << 10


@dataclass
class _TimeLimit:
    """The monitor that stops a command at a deadline, without failing the job."""

    deadline: float
    has_passed: bool = False
    period_seconds: float = 0.5

    def poll(self, parent_pids: Sequence[int]) -> None:
        if time.monotonic() >= self.deadline:
            self.has_passed = True
            for pid in parent_pids:
                stop_descendants(pid, grace_seconds=1)


class Sampler:
    """The runner of profilers. They run as the job's own commands do, with no more rights."""

    def __init__(self, plan: Plan, loop: RoundLoop, sources: Sources, reporter: Reporter) -> None:
        self._plan, self._runner, self._loop, self._reporter = plan, loop.runner, loop, reporter
        self._harness = None if plan.profile and plan.profile.command else loop.options.harness
        self._trimmers = {
            side: Trimmer(
                each.dirs.job_path(each.directory),
                sources.tracked_files(side),
                sources.renamed(side),
            )
            for side, each in loop.runner.checkouts.items()
        }
        self.problem = ""
        """Why the latest profiler that said so gave no samples: the cause, then the remedy."""

    def prepare(self, deadline: float) -> None:
        hooks = self._runner.hooks
        # A copy, since a sandbox or a container does not see the agent's environment.
        if py_spy := shutil.which("py-spy", path=sysconfig.get_path("scripts")):
            shutil.copy(py_spy, self._runner.checkouts[Side.HEAD].dirs.inputs / "hooks/bin")
        if isinstance(self._harness, CompiledHarness) and (env := self._harness.preparation(hooks)):
            self._loop.options.narrow(self._loop.benchmarks.known, self._loop.benchmarks.known)
            for side in Side:
                self._runner.run_unmeasured(side, env, "Preparing", [_TimeLimit(deadline)])

    def sample(
        self, profiler: Profiler, side: Side, benchmarks: Mapping[str, SingleRun], deadline: float
    ) -> dict[str, Stacks]:
        """`benchmarks` and the result have the same keys, which must suit a file's name."""
        dirs = self._runner.checkouts[side].dirs
        folder = dirs.scratch / "profile"
        for name in (*benchmarks, "errors"):
            dirs.remove(folder / name)
        env = self._environment(profiler, side, benchmarks)
        limit = _TimeLimit(deadline)
        result = self._runner.run_unmeasured(side, env, f"Profiling with {profiler.name}", [limit])
        found = {
            file: self._trim(profiler, side, dirs.read_text(folder / file, _MAX_OUTPUT_BYTES))
            for file in benchmarks
        }
        if not all(found.values()):
            errors = dirs.read_text(folder / "errors", _MAX_ERROR_BYTES)
            self._reporter.log.write(self._reporter.masker.mask(errors.encode()))
            printed = result.output.tail.read().decode(errors="replace")
            self.problem = profiler.remedy(errors + printed) or self.problem
            if limit.has_passed:
                self.problem = "the profiler ran out of time; raise `timeout`, or see the log"
        return found

    def _environment(
        self, profiler: Profiler, side: Side, benchmarks: Mapping[str, SingleRun]
    ) -> HarnessEnv:
        dirs, options = self._runner.checkouts[side].dirs, self._loop.options
        folder = dirs.job_path(dirs.scratch / "profile")
        wanted = frozenset(each.names[0] for each in benchmarks.values())
        options.narrow(wanted, self._loop.benchmarks.known)
        rate = profiler.rate(max(each.seconds for each in benchmarks.values()))
        variables = {"BENCH_PROFILE": folder, "BENCH_PROFILE_RATE": str(rate)}
        if profiler.wraps_calls:
            calls = {n: (file, each.calls) for file, each in benchmarks.items() for n in each.names}
            (dirs.inputs / "profile-calls").write_text(json.dumps(calls))
            variables["BENCH_PROFILE_CALLS"] = dirs.job_path(dirs.inputs / "profile-calls")
            if self._harness:  # This loads the hooks that replace its timing loop.
                variables["BENCH_LOCKSTEP"] = folder
        chosen = options.environment(Lockstep() if profiler.wraps_calls else INTERLEAVED)
        request = ProfileRequest(benchmarks, self._plan.run, chosen, self._runner.hooks)
        env = profiler.environment(request) | HarnessEnv(variables)
        # The command makes the folder, since it may run as another user than the agent.
        return env | HarnessEnv(
            command=f'mkdir -p "$BENCH_PROFILE"; {env.command or self._plan.run}'
        )

    def _trim(self, profiler: Profiler, side: Side, text: str) -> Stacks:
        stacks, trimmer = profiler.read(text), self._trimmers[side]
        if not (self._harness or profiler.wraps_calls):
            return trimmer.whole(stacks)
        timing_loop = self._harness.timing_loop if self._harness else None
        # Where waiting counts, each idle thread would take as many samples as the benchmark.
        return trimmer.below_harness(stacks, timing_loop, other_threads=not profiler.sees_waiting)
