"""Warms up, then runs rounds until every benchmark is settled or the budget is spent."""

import dataclasses
import itertools
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.worker.measuring.active_sides import Roster
from benchfleet_agent.worker.measuring.activity import Activity, ActivityWatcher
from benchfleet_agent.worker.measuring.benchmark_list import (
    Catalogue,
    check_selection,
    chosen_by,
    take_catalogue,
)
from benchfleet_agent.worker.measuring.harness_options import Steering
from benchfleet_agent.worker.measuring.imports import ImportCheck
from benchfleet_agent.worker.measuring.manner import WarmUp
from benchfleet_agent.worker.measuring.pace import Pace
from benchfleet_agent.worker.measuring.pinning import idlest_cpu
from benchfleet_agent.worker.measuring.runner import Runner
from benchfleet_agent.worker.measuring.samples import (
    Reading,
    failures,
    gpu_samples,
    only_on_base,
    round_of,
    samples_of,
    with_reference_as_base,
)
from benchfleet_agent.worker.reporting.reporter import Journal
from benchfleet_shared.harnesses.contract import Controls
from benchfleet_shared.host.conditions import Counters, conditions_since
from benchfleet_shared.model.limits import MAX_ROUND_BYTES
from benchfleet_shared.model.order import first_sides
from benchfleet_shared.model.plan import Mode, Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.verdicts import StopReason
from benchfleet_shared.readers import Measurement
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1 import agent_pb2, jobs_pb2

_SHARE_EVERY_SECONDS = 0.5
_MAX_REPEATS = 3


class _Choice(NamedTuple):
    """The benchmarks of a round."""

    wanted: frozenset[str]
    open: frozenset[str]
    """More than `wanted`, in a round for suspects."""


class Rounds:
    def __init__(self, plan: Plan, roster: Roster, runner: Runner, journal: Journal) -> None:
        from benchfleet_shared.stats.stopping import Experiment

        self._plan = plan
        self._roster = roster
        self._runner = runner
        self._journal = journal
        self._experiment = Experiment(plan.policy)
        self._pace = Pace(plan.policy, plan.schedule.guaranteed_rounds)
        self._steering = Steering(plan, runner.checkouts[Side.HEAD])
        self._imports = ImportCheck(roster.differences.in_own_code, runner.checkouts, journal)
        self._catalogue = Catalogue()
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
        self._journal.progress.step = jobs_pb2.STEP_WARMUP
        self._catalogue = take_catalogue(self._plan, self._roster, self._runner, self._steering)
        if self._catalogue.listed:
            self._add_known(self._catalogue.listed | self._catalogue.vanished)
            self._steering.narrow(self._chosen, self._known)
        if self._warm_up():
            return StopReason.SETTLED
        orders, elapsed, repeats = first_sides(seed), 0.0, 0
        self._journal.progress.step = jobs_pb2.STEP_MEASURE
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
            self._journal.share(wait=True)
            before = Counters.read()
            activities: dict[Side, Activity] = {}
            readings = self._in_turns(self._roster.sides[:], 0, activities)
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
        self._steering.cpu_timer = self.mode == Mode.DUET
        if manner.pinned:
            self._runner.pin_to(idlest_cpu())
        if manner.caveat:
            self._journal.caveat(manner.caveat)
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
        if done and self._journal.deadline - time.monotonic() < 2 * coming.seconds + 1:
            self._journal.caveat("Measuring stopped short of its budget, to end within `timeout`.")
            return StopReason.BUDGET
        if (a_round := coming.seconds or self._warm_up_seconds) and not coming.for_suspects:
            owed = (schedule.guaranteed_rounds - done) * a_round
            left = min(max(left, owed), (policy.max_rounds - done) * a_round)
        self._journal.progress.seconds_left = left
        return _Choice(suspects if coming.for_suspects else still_open, still_open)

    def _run_round(self, number: int, first: Side, choice: _Choice) -> bool:
        """Returns whether it counts."""
        if choice.wanted:  # With no warm-up, the first round is the first to show any name.
            self._steering.narrow(choice.wanted, self._known)
        self._journal.progress.round = number
        self._journal.progress.open_benchmarks = len(choice.open)
        self._journal.share(every_seconds=_SHARE_EVERY_SECONDS * (number > 1), wait=True)
        self._journal.check_in()
        order = sorted(self._roster.sides, key=lambda side: side != first)
        before = Counters.read()
        if self.mode == Mode.DUET:
            readings = self._learn(self._runner.together(order, number, self._controls))
        else:
            readings = self._in_turns(order, number)
        return self._record(number, readings, before)

    def _controls(self, side: Side) -> Controls:
        watching_imports = self._imports.controls(side, lambda: self._steering.hooks)
        return self._steering.controls() | watching_imports

    def _in_turns(
        self, order: Sequence[Side], number: int, activities: dict[Side, Activity] | None = None
    ) -> dict[Side, Reading]:
        readings = {}
        for side in order:
            watcher = None if activities is None else ActivityWatcher()
            try:
                readings[side] = self._runner.alone(side, number, self._controls, watcher)
            except JobFailedError as error:
                if side == Side.HEAD or self._base_has_run:
                    raise
                self._roster.base_failed(error, self._plan.run)
                continue
            if watcher and activities is not None:
                activities[side] = watcher.activity()
        if not self._base_has_run:
            self._imports.conclude(self._plan.run)
            self._roster.check_first_readings(readings)
            self._base_has_run = Side.BASE in readings
        return self._learn(readings)

    def _learn(self, readings: Mapping[Side, Reading]) -> dict[Side, Reading]:
        """Returns them without what `--bench` leaves out, since not every harness can be told."""
        readings = {
            side: dataclasses.replace(each, results=self._steering.with_usual_names(each.results))
            for side, each in readings.items()
        }
        is_first = not self.benchmarks
        seen = [each for reading in readings.values() for each in reading.results.measurements]
        self._add_known(frozenset(each.name for each in seen))
        for each in seen:
            if each.name in self._chosen:
                self.benchmarks.setdefault(each.name, each)
        for reading in readings.values():
            self._steering.learn_format(reading.results.format)
        if not self._plan.benchmarks:
            return readings
        # Where head's run failed, what it lacks is reported as failed instead.
        if is_first and not (readings[Side.HEAD].usage.exit_code and self.benchmarks):
            base = readings[Side.BASE].names if Side.BASE in readings else frozenset()
            check_selection(self._chosen, readings[Side.HEAD].names, base, self._roster)
        return {side: reading.only(self._chosen) for side, reading in readings.items()}

    def _add_known(self, names: frozenset[str]) -> None:
        if not names <= self._known:
            self._known |= names
            self._chosen = chosen_by(self._plan, self._known)

    def _record(self, number: int, readings: Mapping[Side, Reading], before: Counters) -> bool:
        """Returns whether the round counts. The GPU's state can void one; its values never."""
        cpu_seconds = sum(reading.usage.cpu_seconds for reading in readings.values())
        conditions = conditions_since(before, cpu_seconds)
        expected = [e for name, e in self.benchmarks.items() if name not in self._steering.skipped]
        samples = samples_of(number, readings, expected, self._plan.policy.summary)
        if reference := self._plan.reference:
            samples = with_reference_as_base(samples, reference)
            if all(each.side == Side.HEAD for each in samples):
                self._journal.caveat(f"The harness reported no {reference}, so head stands alone.")
        if self._roster.base_lacks_benchmarks:
            samples += failures(number, Side.BASE, expected)
        if not self._counted:
            vanished = self._catalogue.vanished - self.benchmarks.keys()
            samples += only_on_base(number, vanished, bool(readings[Side.HEAD].usage.exit_code))
        if not self._steering.skipped:  # Or the command would be doing less than the whole.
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
