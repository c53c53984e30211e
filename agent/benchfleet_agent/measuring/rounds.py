"""Warms up, then runs rounds until every benchmark is settled or the budget is spent."""

import dataclasses
import itertools
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchfleet_agent.endings import JobFailedError
from benchfleet_agent.measuring.activity import Activity, ActivityWatcher
from benchfleet_agent.measuring.manner import WarmUp
from benchfleet_agent.measuring.pinning import idlest_cpu
from benchfleet_agent.measuring.roster import Roster
from benchfleet_agent.measuring.runner import Runner
from benchfleet_agent.measuring.sampling import (
    Reading,
    failures,
    gpu_samples,
    round_of,
    samples_of,
    with_reference_as_base,
)
from benchfleet_agent.measuring.steering import Steering
from benchfleet_agent.worker.journal import Journal
from benchfleet_shared import machine, stats
from benchfleet_shared.limits import MAX_ROUND_BYTES
from benchfleet_shared.plan import Mode, Plan
from benchfleet_shared.quantities import format_value
from benchfleet_shared.readers import Measurement
from benchfleet_shared.samples import Side
from benchfleet_shared.stats.order import first_sides
from benchfleet_shared.v1 import agent_pb2, jobs_pb2
from benchfleet_shared.verdicts import StopReason

_SHARE_EVERY_SECONDS = 0.5
_MAX_REPEATS = 3


class Rounds:
    def __init__(
        self, plan: Plan, roster: Roster, runner: Runner, journal: Journal, only_file: Path
    ) -> None:
        self._plan = plan
        self._roster = roster
        self._runner = runner
        self._journal = journal
        self._only_file = only_file
        self._experiment = stats.Experiment(plan.policy)
        self._steering = Steering(
            format=plan.results.options.format if plan.results else None,
            cpu_timer=plan.schedule.mode == Mode.DUET,
            keep_collecting=bool(plan.from_head),
            aliases=plan.aliases,
        )
        self._base_has_run = False
        self._counted = 0
        self.mode = Mode.INTERLEAVED
        self.benchmarks: dict[str, Measurement] = {}
        """The primary metric of each benchmark seen so far."""

    def measure(self, seed: int) -> StopReason:
        self._runner.wait_for_gpus()
        if self._warm_up():
            return StopReason.SETTLED
        orders, started, repeats = first_sides(seed), time.monotonic(), 0
        self._journal.progress.step = jobs_pb2.STEP_MEASURE
        for number in itertools.count(1):
            self._journal.progress.round = number
            self._narrow()
            self._journal.share(every_seconds=_SHARE_EVERY_SECONDS * (number > 1), wait=True)
            self._journal.check_in()
            first = next(orders)
            order = sorted(self._roster.sides, key=lambda side: side != first)
            before = machine.Counters.read()
            if self.mode == Mode.DUET:
                readings = self._runner.together(order, number, self._steering)
            else:
                readings = self._in_turns(order, number)
            counts = self._record(number, readings, before)
            repeats = 0 if counts else repeats + 1
            if repeats > _MAX_REPEATS:
                return StopReason.DISTURBED
            if reason := self._stop_reason(number, time.monotonic() - started):
                return reason
            if not counts:
                paused_at = time.monotonic()
                self._runner.wait_for_gpus()
                started += time.monotonic() - paused_at
        raise AssertionError("unreachable")

    def _warm_up(self) -> bool:
        """Also chooses the manner. Returns whether the first run has already settled everything."""
        self._journal.progress.step = jobs_pb2.STEP_WARMUP
        warm_up = WarmUp(self._plan, self._runner.can_pin)
        while warm_up.needs_a_round():
            self._journal.share(wait=True)
            before = machine.Counters.read()
            activities: dict[Side, Activity] = {}
            readings = self._in_turns(self._roster.sides[:], 0, activities)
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
        self._steering = dataclasses.replace(self._steering, cpu_timer=self.mode == Mode.DUET)
        if manner.pinned:
            self._runner.pin_to(idlest_cpu())
        if manner.caveat:
            self._journal.caveat(manner.caveat)
        return False

    def _in_turns(
        self, order: Sequence[Side], number: int, activities: dict[Side, Activity] | None = None
    ) -> dict[Side, Reading]:
        readings = {}
        for side in order:
            watcher = None if activities is None else ActivityWatcher()
            try:
                readings[side] = self._runner.alone(side, number, self._steering, watcher)
            except JobFailedError as error:
                if side == Side.HEAD or self._base_has_run:
                    raise
                self._roster.base_failed(error, self._plan.run)
                continue
            if watcher and activities is not None:
                activities[side] = watcher.activity()
        if not self._base_has_run:
            self._roster.check_first_readings(readings)
            self._base_has_run = Side.BASE in readings
        self._learn(readings)
        return readings

    def _learn(self, readings: Mapping[Side, Reading]) -> None:
        for reading in readings.values():
            self._steering = dataclasses.replace(self._steering, format=reading.results.format)
            for each in reading.results.measurements:
                self.benchmarks.setdefault(each.name, each)

    def _narrow(self) -> None:
        """Tell the harness which benchmarks still need rounds."""
        wanted = frozenset(self.benchmarks)
        if self._counted >= self._plan.policy.min_rounds and not self._plan.schedule.spend_budget:
            wanted = self._experiment.open_benchmarks() or wanted
        if wanted != self._steering.wanted:
            settled = self.benchmarks.keys() - wanted
            self._steering = dataclasses.replace(self._steering, wanted=wanted, settled=settled)
            names = sorted(self._steering.wanted_by_any_name)
            self._only_file.write_text("".join(f"{name}\n" for name in names), "utf-8")
        self._journal.progress.open_benchmarks = len(wanted)

    def _record(
        self, number: int, readings: Mapping[Side, Reading], before: machine.Counters
    ) -> bool:
        """Returns whether the round counts. The GPU's state can void one; its values never."""
        cpu_seconds = sum(reading.usage.cpu_seconds for reading in readings.values())
        conditions = machine.conditions_since(before, cpu_seconds)
        expected = [e for name, e in self.benchmarks.items() if name not in self._steering.settled]
        samples = samples_of(number, readings, expected, self._plan.policy.summary)
        if reference := self._plan.reference:
            samples = with_reference_as_base(samples, reference)
            if all(each.side == Side.HEAD for each in samples):
                self._journal.caveat(f"The harness reported no {reference}, so head stands alone.")
        if self._roster.base_lacks_benchmarks:
            samples += failures(number, Side.BASE, expected)
        if not self._steering.settled:  # Or the command would be doing less than the whole.
            samples += gpu_samples(number, readings, self._plan.suite)
        finished = round_of(number, readings, samples, conditions)
        if finished.ByteSize() > MAX_ROUND_BYTES:
            limit = format_value(MAX_ROUND_BYTES, "bytes")
            raise JobFailedError(f"one round's results are over {limit}; split the suite")
        self._journal.record(agent_pb2.AttemptEvent(round=finished))
        if finished.disturbances:
            self._journal.log.note(f"Round {number} is voided by {finished.disturbances[0].cause}")
            return False
        self._experiment.add_round(samples)
        self._counted += 1
        return True

    def _stop_reason(self, tried: int, elapsed: float) -> StopReason | None:
        schedule, max_rounds = self._plan.schedule, self._plan.policy.max_rounds
        done = self._counted
        reason = self._experiment.stop_reason() if done else None
        if reason and not schedule.spend_budget:
            return reason
        if done >= max_rounds:
            return StopReason.MAX_ROUNDS
        a_round = elapsed / tried
        left = max(schedule.budget_seconds - elapsed, (schedule.guaranteed_rounds - done) * a_round)
        if left < a_round:
            return StopReason.BUDGET
        if self._journal.deadline - time.monotonic() < 2 * a_round + 1:
            self._journal.caveat("Measuring stopped short of its budget, to end within `timeout`.")
            return StopReason.BUDGET
        self._journal.progress.seconds_left = min(left, (max_rounds - done) * a_round)
        return None
