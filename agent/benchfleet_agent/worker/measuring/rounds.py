"""Warms up, then runs rounds until every benchmark is settled or the budget is spent."""

import dataclasses
import itertools
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.worker.measuring.active_sides import ActiveSides
from benchfleet_agent.worker.measuring.activity import Activity, ActivityMonitor
from benchfleet_agent.worker.measuring.benchmark_list import (
    BenchmarkList,
    check_selection,
    chosen_by,
    list_benchmarks,
)
from benchfleet_agent.worker.measuring.harness_options import HarnessOptions
from benchfleet_agent.worker.measuring.import_check import ImportCheck
from benchfleet_agent.worker.measuring.modes.selection import WarmUp
from benchfleet_agent.worker.measuring.pinning import idlest_cpu
from benchfleet_agent.worker.measuring.runner import BenchmarkRunner
from benchfleet_agent.worker.measuring.samples import (
    SideResult,
    failures,
    gpu_samples,
    only_on_base,
    round_of,
    samples_of,
    with_reference_as_base,
)
from benchfleet_agent.worker.measuring.time_budget import TimeBudget
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_shared.harnesses.contract import HarnessEnv
from benchfleet_shared.host.conditions import Counters, conditions_since
from benchfleet_shared.model.limits import MAX_ROUND_BYTES
from benchfleet_shared.model.order import first_sides
from benchfleet_shared.model.plan import Mode, Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.verdicts import StopReason
from benchfleet_shared.readers import Measurement
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1 import agent_pb2, jobs_pb2

_FLUSH_EVERY_SECONDS = 0.5
_MAX_REPEATS = 3


class _Choice(NamedTuple):
    """The benchmarks of a round."""

    wanted: frozenset[str]
    open: frozenset[str]
    """More than `wanted`, in a round for suspects."""


class RoundLoop:
    def __init__(
        self, plan: Plan, active_sides: ActiveSides, runner: BenchmarkRunner, reporter: Reporter
    ) -> None:
        from benchfleet_shared.stats.stopping import Experiment

        self._plan = plan
        self._active_sides = active_sides
        self._runner = runner
        self._reporter = reporter
        self._experiment = Experiment(plan.policy)
        self._pace = TimeBudget(plan.policy, plan.schedule.guaranteed_rounds)
        self._options = HarnessOptions(plan, runner.checkouts[Side.HEAD])
        self._imports = ImportCheck(active_sides.diff.in_own_code, runner.checkouts, reporter)
        self._catalogue = BenchmarkList()
        self._known: frozenset[str] = frozenset()
        """Every benchmark that was listed or seen, whether `--bench` chose it or not."""
        self._chosen: frozenset[str] = frozenset()
        self._base_has_run = False
        self._counted = 0
        self._warm_up_seconds = 0.0
        self.mode = Mode.INTERLEAVED
        self.benchmarks: dict[str, Measurement] = {}
        """The primary metric of each chosen benchmark seen so far."""

    def measure(self, seed: int) -> StopReason:
        self._runner.wait_for_gpus()
        self._reporter.progress.step = jobs_pb2.STEP_WARMUP
        self._catalogue = list_benchmarks(
            self._plan, self._active_sides, self._runner, self._options
        )
        if self._catalogue.listed:
            self._add_known(self._catalogue.listed | self._catalogue.vanished)
            self._options.narrow(self._chosen, self._known)
        if self._warm_up():
            return StopReason.SETTLED
        orders, elapsed, repeats = first_sides(seed), 0.0, 0
        self._reporter.progress.step = jobs_pb2.STEP_MEASURE
        for number in itertools.count(1):
            started = time.monotonic()
            choice = self._next_choice(elapsed)
            if isinstance(choice, StopReason):
                return choice
            counts = self._run_round(number, next(orders), choice)
            elapsed += (seconds := time.monotonic() - started)
            if counts and choice.wanted != choice.open:
                self._pace.add_for_suspects(seconds, len(choice.wanted) / len(choice.open))
            elif counts:
                self._pace.add_broad(seconds)
            repeats = 0 if counts else repeats + 1
            if repeats > _MAX_REPEATS:
                return StopReason.DISTURBED
            if not counts:
                self._runner.wait_for_gpus()
        raise AssertionError("unreachable")

    def _warm_up(self) -> bool:
        """Also chooses the manner. Returns whether the first run has already settled everything."""
        warm_up = WarmUp(self._plan, self._runner.can_pin)
        while warm_up.needs_a_round():
            self._reporter.flush(wait=True)
            before = Counters.read()
            activities: dict[Side, Activity] = {}
            readings = self._in_turns(self._active_sides.sides[:], 0, activities)
            self._warm_up_seconds = sum(each.usage.wall_seconds for each in readings.values())
            # Counts need no warming up, and a test suite may take hours.
            if all(e.exact or e.failed for r in readings.values() for e in r.results.measurements):
                self._record(
                    1,
                    {s: dataclasses.replace(r, gpu_use=None) for s, r in readings.items()},
                    before,
                )
                return True
            warm_up.observe(readings, activities)
        manner = warm_up.manner()
        self.mode = manner.mode
        self._options.cpu_timer = self.mode == Mode.DUET
        if manner.pinned:
            self._runner.pin_to(idlest_cpu())
        if manner.caveat:
            self._reporter.caveat(manner.caveat)
        return False

    def _next_choice(self, elapsed: float) -> _Choice | StopReason:
        schedule, policy, done = self._plan.schedule, self._plan.policy, self._counted
        narrows = done and not schedule.spend_budget
        if narrows and (reason := self._experiment.stop_reason()):
            return reason
        if done >= policy.max_rounds:
            return StopReason.MAX_ROUNDS
        still_open = frozenset(self.benchmarks)
        if narrows and len(self._pace.broad) >= policy.min_rounds:
            still_open = self._experiment.open_benchmarks() or still_open
        suspects = self._experiment.suspects() if narrows else frozenset()
        left = schedule.budget_seconds - elapsed
        coming = self._pace.next_round(left, len(suspects) / max(len(still_open), 1))
        if coming is None:
            return StopReason.BUDGET
        if done and self._reporter.deadline - time.monotonic() < 2 * coming.seconds + 1:
            self._reporter.caveat("Measuring stopped short of its budget, to end within `timeout`.")
            return StopReason.BUDGET
        if (a_round := coming.seconds or self._warm_up_seconds) and not coming.for_suspects:
            owed = (schedule.guaranteed_rounds - done) * a_round
            left = min(max(left, owed), (policy.max_rounds - done) * a_round)
        self._reporter.progress.seconds_left = left
        return _Choice(suspects if coming.for_suspects else still_open, still_open)

    def _run_round(self, number: int, first: Side, choice: _Choice) -> bool:
        """Returns whether it counts."""
        if choice.wanted:  # With no warm-up, the first round is the first to show any name.
            self._options.narrow(choice.wanted, self._known)
        self._reporter.progress.round = number
        self._reporter.progress.open_benchmarks = len(choice.open)
        self._reporter.flush(every_seconds=_FLUSH_EVERY_SECONDS * (number > 1), wait=True)
        self._reporter.raise_if_cancelled()
        order = sorted(self._active_sides.sides, key=lambda side: side != first)
        before = Counters.read()
        if self.mode == Mode.DUET:
            readings = self._learn(self._runner.together(order, number, self._controls))
        else:
            readings = self._in_turns(order, number)
        return self._record(number, readings, before)

    def _controls(self, side: Side) -> HarnessEnv:
        watching_imports = self._imports.environment(side, lambda: self._options.hooks)
        return self._options.environment() | watching_imports

    def _in_turns(
        self, order: Sequence[Side], number: int, activities: dict[Side, Activity] | None = None
    ) -> dict[Side, SideResult]:
        readings = {}
        for side in order:
            monitor = None if activities is None else ActivityMonitor()
            try:
                readings[side] = self._runner.alone(side, number, self._controls, monitor)
            except JobFailedError as error:
                if side == Side.HEAD or self._base_has_run:
                    raise
                self._active_sides.base_failed(error, self._plan.run)
                continue
            if monitor and activities is not None:
                activities[side] = monitor.activity()
        if not self._base_has_run:
            self._imports.conclude(self._plan.run)
            self._active_sides.check_first_readings(readings)
            self._base_has_run = Side.BASE in readings
        return self._learn(readings)

    def _learn(self, readings: Mapping[Side, SideResult]) -> dict[Side, SideResult]:
        """Returns them without what `--bench` leaves out, since not every harness can be told."""
        readings = {
            side: dataclasses.replace(each, results=self._options.with_usual_names(each.results))
            for side, each in readings.items()
        }
        is_first = not self.benchmarks
        seen = [each for reading in readings.values() for each in reading.results.measurements]
        self._add_known(frozenset(each.name for each in seen))
        for each in seen:
            if each.name in self._chosen:
                self.benchmarks.setdefault(each.name, each)
        for reading in readings.values():
            self._options.learn_format(reading.results.format)
        if not self._plan.benchmarks:
            return readings
        # Where head's run failed, what it lacks is reported as failed instead.
        if is_first and not (readings[Side.HEAD].usage.exit_code and self.benchmarks):
            base = readings[Side.BASE].names if Side.BASE in readings else frozenset()
            check_selection(self._chosen, readings[Side.HEAD].names, base, self._active_sides)
        return {side: reading.only(self._chosen) for side, reading in readings.items()}

    def _add_known(self, names: frozenset[str]) -> None:
        if not names <= self._known:
            self._known |= names
            self._chosen = chosen_by(self._plan, self._known)

    def _record(self, number: int, readings: Mapping[Side, SideResult], before: Counters) -> bool:
        """Returns whether the round counts. The GPU's state can void one; its values never."""
        cpu_seconds = sum(reading.usage.cpu_seconds for reading in readings.values())
        conditions = conditions_since(before, cpu_seconds)
        expected = [e for name, e in self.benchmarks.items() if name not in self._options.skipped]
        samples = samples_of(number, readings, expected, self._plan.policy.summary)
        if reference := self._plan.reference:
            samples = with_reference_as_base(samples, reference)
            if all(each.side == Side.HEAD for each in samples):
                self._reporter.caveat(f"The harness reported no {reference}, so head stands alone.")
        if self._active_sides.base_lacks_benchmarks:
            samples += failures(number, Side.BASE, expected)
        if not self._counted:
            vanished = self._catalogue.vanished - self.benchmarks.keys()
            samples += only_on_base(number, vanished, bool(readings[Side.HEAD].usage.exit_code))
        if not self._options.skipped:  # Or the command would be doing less than the whole.
            samples += gpu_samples(number, readings, self._plan.suite)
        finished = round_of(number, readings, samples, conditions)
        if finished.ByteSize() > MAX_ROUND_BYTES:
            limit = format_value(MAX_ROUND_BYTES, "bytes")
            raise JobFailedError(f"one round's results are over {limit}; split the suite")
        self._reporter.record(agent_pb2.AttemptEvent(round=finished))
        if finished.disturbances:
            self._reporter.log.note(f"Round {number} is voided by {finished.disturbances[0].cause}")
            return False
        self._experiment.add_round(samples)
        self._counted += 1
        return True
