"""Lockstep for compiled harnesses: the kernel alternates the sides, one benchmark at a time.

Both sides run the same benchmark on one core, so each is interrupted every few milliseconds. Their
CPU time is then the time that the calls would have taken alone, provided that the benchmark
neither waits nor uses several threads. A trial checks that for each benchmark.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.worker.measuring.modes.contract import ModeFailedError
from benchfleet_agent.worker.measuring.runner import WARM_UP, BenchmarkRunner, RoundRequest
from benchfleet_agent.worker.measuring.samples import SideResult, joined
from benchfleet_shared.harnesses.contract import CompiledHarness, HarnessEnv, SingleRun
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import CPU_TIME, OTHER_THREADS, TIME, Side
from benchfleet_shared.readers import Measurement, Results

_LEAST_SECONDS, _MOST_SECONDS = 0.03, 0.25
"""The time that a benchmark gets on each side in a round."""
_LOOKS_IN_A_BATCH = 4
_MAX_WAITING, _CLEARLY_WAITING = 0.02, 0.1
_MAX_PARALLEL, _CLEARLY_PARALLEL = 0.2, 0.8
_MIN_OWN_SHARE = 0.6
_NOT_ALONE = "it could not be run in a process of its own"


class SharedCoreRounds:
    """The rounds of one job with a compiled harness."""

    def __init__(
        self, harness: CompiledHarness, plan: Plan, warm_up: Mapping[Side, SideResult], cpu: int
    ) -> None:
        self._harness = harness
        self._plan = plan
        self._cpu = cpu
        self._per_call = {side: _times(each.results) for side, each in warm_up.items()}
        self._own_metrics = {m.metric for e in warm_up.values() for m in e.results.measurements}
        """Those that the harness reports without our hooks."""

    def run_round(self, runner: BenchmarkRunner, request: RoundRequest) -> dict[Side, SideResult]:
        """In the warm-up, this is the trial."""
        assert request.reject
        if request.number == WARM_UP and (env := self._harness.preparation(runner.hooks)):
            for side in request.sides:
                runner.run_unmeasured(side, env, "Preparing")
        parts: dict[Side, list[SideResult]] = {side: [] for side in request.sides}
        for name in sorted(request.benchmarks):
            if self._harness.needs_wall_time(name):
                request.reject(name, "it asks to be judged by its own clock")
                continue
            try:
                results = self._run_benchmark(runner, request, name)
            except _UnsuitableError as error:
                request.reject(name, str(error))
            except JobFailedError:
                if request.number == WARM_UP:  # Otherwise the caller finds it missing.
                    request.reject(name, _NOT_ALONE)
            else:
                for side, each in results.items():
                    parts[side].append(each)
        if not all(parts.values()):
            raise ModeFailedError(_NOT_ALONE)
        return {side: joined(each) for side, each in parts.items()}

    def _run_benchmark(
        self, runner: BenchmarkRunner, request: RoundRequest, name: str
    ) -> dict[Side, SideResult]:
        sides = [side for side in request.sides if name in self._per_call[side]]
        if not sides:
            raise _UnsuitableError("it reports no time")
        # If `max-rounds` would come before the end of the budget, longer rounds use the rest.
        runs = self._plan.policy.max_rounds * len(Side) * len(request.benchmarks)
        seconds = min(max(self._plan.schedule.budget_seconds / runs, _LEAST_SECONDS), _MOST_SECONDS)
        if request.number == WARM_UP:
            env = self._envs(name, sides, _LEAST_SECONDS, is_watched=True)
            single = replace(request, harness_env=env.__getitem__)
            results = {side: self._check_alone(runner, single, side) for side in sides}
        else:
            env = self._envs(name, sides, seconds, is_watched=False)
            single = replace(request, sides=sides, harness_env=env.__getitem__, cpu=self._cpu)
            results = runner.run_concurrently(single)
        for side, each in results.items():
            results[side] = replace(each, results=self._by_cpu_time(each.results, name))
            # The warm-up's times are noisy. Unequal calls for equal code would be a lasting bias,
            # because the side that ends last has the core to itself.
            self._per_call[side] |= _times(results[side].results)
        return results

    def _envs(
        self, name: str, sides: Sequence[Side], seconds: float, is_watched: bool
    ) -> dict[Side, HarnessEnv]:
        calls = {side: math.ceil(seconds / self._per_call[side][name]) for side in sides}
        if max(calls.values()) <= 2 * min(calls.values()):  # Fixed costs then weigh the same.
            calls = dict.fromkeys(sides, max(calls.values()))
        old_names = [old for old, new in self._plan.aliases.items() if new == name]
        return {
            side: self._harness.single_run(
                SingleRun([name, *old_names], seconds, calls[side], is_watched)
            )
            for side in sides
        }

    def _check_alone(
        self, runner: BenchmarkRunner, request: RoundRequest, side: Side
    ) -> SideResult:
        """Run one side unpinned, until it is seen to compute on one thread without waiting."""
        looks: list[SideResult] = []
        for _ in range(2):  # Noise can look like waiting, but seldom twice.
            for _ in range(_LOOKS_IN_A_BATCH):
                look = runner.run_one(side, request, watch_threads=True)
                if _is_one_thread(look) and _cpu_share(look.results) >= 1 - _MAX_WAITING:
                    return look
                looks.append(look)
                if (_reported_other_threads(look) or 0) > _CLEARLY_PARALLEL:
                    break
            if not any(map(_is_one_thread, looks)):
                if all(map(_clearly_waits, looks)):
                    break
                raise _UnsuitableError(
                    f"{side} works on several threads, which one core cannot show"
                )
            if _lost_only_to_other_processes(looks[-_LOOKS_IN_A_BATCH:]):
                return looks[-1]
        raise _UnsuitableError(f"{side} waits, which CPU time cannot see")

    def _by_cpu_time(self, results: Results, name: str) -> Results:
        """Replace each figure that depends on wall time by what it would be alone on the core."""
        share = _cpu_share(results)

        def corrected(measured: Measurement) -> Measurement:
            factor = 1.0
            if measured.unit == "s" and measured.metric != CPU_TIME:
                factor = share
            elif measured.unit.endswith("/s") and self._harness.rates_use_wall_time:
                factor = 1 / share
            value = measured.value and _mean(measured) * factor
            return measured._replace(name=name, value=value, samples=(), best=None, mean=None)

        kept = (m for m in results.measurements if m.metric in self._own_metrics)
        return replace(results, measurements=tuple(map(corrected, kept)))


class _UnsuitableError(Exception):
    """The reason why CPU time would mislead on a benchmark."""


def _times(results: Results) -> dict[str, float]:
    return {m.name: m.value for m in results.measurements if m.metric == TIME and m.value}


def _cpu_share(results: Results) -> float:
    """The CPU time of a run's only benchmark, as a share of its wall time."""
    if len({each.name for each in results.measurements}) > 1:
        raise ModeFailedError("a flag on the `run` line keeps it from running one benchmark alone")
    times = {each.metric: _mean(each) for each in results.measurements if each.value}
    if TIME not in times:
        raise JobFailedError("the benchmark gave no time")
    if CPU_TIME not in times:
        raise _UnsuitableError("it gives no CPU time, as happens when it has a clock of its own")
    return times[CPU_TIME] / times[TIME]


def _is_one_thread(look: SideResult) -> bool:
    share = _cpu_share(look.results)
    # If another thread does the work, the process is busy and yet the benchmark's CPU time is low.
    is_own_work = (
        share >= _MIN_OWN_SHARE * _busy_share(look) or look.activity.waiting > _CLEARLY_WAITING
    )
    reported = _reported_other_threads(look)
    parallel = look.activity.concurrent if reported is None else reported
    return is_own_work and parallel <= _MAX_PARALLEL


def _clearly_waits(look: SideResult) -> bool:
    """Whether waiting explains the other threads' work: Go uses some to wake a goroutine."""
    other_threads = _reported_other_threads(look) or 0
    return look.activity.waiting > _CLEARLY_WAITING and other_threads <= _CLEARLY_PARALLEL


def _reported_other_threads(look: SideResult) -> float | None:
    return next((m.value for m in look.results.measurements if m.metric == OTHER_THREADS), None)


def _lost_only_to_other_processes(looks: Sequence[SideResult]) -> bool:
    """Whether a busy machine explains why the timed code had less CPU time than wall time.

    It would take as much from the whole process, and would leave its thread ready to run.
    """
    lost = fmean(1 - _cpu_share(each.results) for each in looks)
    lost_by_process = fmean(1 - _busy_share(each) for each in looks)
    waiting = fmean(each.activity.waiting for each in looks)
    return waiting <= _MAX_WAITING and lost_by_process >= _MIN_OWN_SHARE * lost


def _busy_share(look: SideResult) -> float:
    return min(look.usage.cpu_seconds / look.usage.wall_seconds, 1)


def _mean(measured: Measurement) -> float:
    return fmean(measured.samples) if measured.samples else measured.value or 0
