"""The round loop: warms up, then measures until every benchmark is settled or time is up."""

import itertools
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.worker.measuring.active_sides import ActiveSides
from benchfleet_agent.worker.measuring.benchmark_list import BenchmarkList
from benchfleet_agent.worker.measuring.fallback import FallbackRounds
from benchfleet_agent.worker.measuring.harness_options import HarnessOptions
from benchfleet_agent.worker.measuring.import_check import ImportCheck
from benchfleet_agent.worker.measuring.modes import INTERLEAVED
from benchfleet_agent.worker.measuring.modes.contract import MeasuringMode
from benchfleet_agent.worker.measuring.modes.selection import ModeSelector
from benchfleet_agent.worker.measuring.pinning import idlest_cpu
from benchfleet_agent.worker.measuring.runner import WARM_UP, BenchmarkRunner, RoundRequest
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
from benchfleet_agent.worker.reporting.reporter import Clock, Reporter
from benchfleet_shared.harnesses.contract import HarnessEnv
from benchfleet_shared.host.conditions import Counters, conditions_since
from benchfleet_shared.model.limits import MAX_ROUND_BYTES
from benchfleet_shared.model.named_tests import NamedTests, benchmark_of_tests
from benchfleet_shared.model.order import first_sides
from benchfleet_shared.model.plan import Mode, Plan
from benchfleet_shared.model.rules import with_present_names
from benchfleet_shared.model.samples import Sample, Side
from benchfleet_shared.model.verdicts import StopReason
from benchfleet_shared.stats.stopping import Experiment
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1 import agent_pb2, jobs_pb2

_FLUSH_EVERY_SECONDS = 0.5
_MAX_VOIDED_IN_A_ROW = 3


class _RoundContent(NamedTuple):
    wanted: frozenset[str]
    """The benchmarks that the round runs."""
    open: frozenset[str]
    """All that are not settled. In a round for suspects, that is more than `wanted`."""


class RoundLoop:
    """The loop that measures one job. It reaches commands and the time only through arguments."""

    def __init__(
        self,
        plan: Plan,
        active_sides: ActiveSides,
        runner: BenchmarkRunner,
        reporter: Reporter,
        clock: Clock = time.monotonic,
        modes: Sequence[MeasuringMode] | None = None,
    ) -> None:
        self._plan = plan
        self._active_sides = active_sides
        self.runner = runner
        self._reporter = reporter
        self._clock = clock
        self._selector = ModeSelector(plan, runner.can_pin, modes)
        self.experiment = Experiment(plan.policy)
        self._budget = TimeBudget(plan.policy, plan.schedule.guaranteed_rounds)
        self.options = HarnessOptions(plan, runner)
        self._imports = ImportCheck(active_sides.diff.in_own_code, runner.checkouts, reporter)
        self._base_has_run = False
        self._counted_rounds = 0
        self._warm_up_results: dict[Side, SideResult] = {}
        self.warm_up_seconds = 0.0
        self._fallback: FallbackRounds | None = None
        self.benchmarks = BenchmarkList(plan, active_sides)
        self.mode = self._selector.requested
        """The suite's mode until the warm-up ends, and then the one that is used."""
        self.interleaved_benchmarks: list[str] = []
        """The benchmarks that `mode` did not suit."""
        self.tests: dict[Side, NamedTests] = {}
        """Each side's tests, from the first round that counts and has them."""

    def run(self) -> StopReason:
        self.runner.wait_for_gpus()
        self._reporter.progress.step = jobs_pb2.STEP_WARMUP
        self.benchmarks.ask_harness(self.runner, self.options)
        if self._warm_up():
            self.mode = INTERLEAVED
            return StopReason.SETTLED
        self._choose_mode()
        self._reporter.progress.step = jobs_pb2.STEP_MEASURE
        reason = self._measure()
        self._note_fallbacks()
        return reason

    def _warm_up(self) -> bool:
        """Run the warm-up rounds. Returns True if the results are exact, and so need no more."""
        while self._selector.needs_a_round():
            self._reporter.flush(wait=True)
            before = Counters.read()
            request = RoundRequest(WARM_UP, list(self._active_sides.sides), self._harness_env)
            results = self._observe(self._run_with_checks(request))
            self.warm_up_seconds = sum(each.usage.wall_seconds for each in results.values())
            # Counts need no warming up, and a test suite may take hours.
            if all(each.is_exact for each in results.values()):
                without_gpus = {side: replace(each, gpu_use=None) for side, each in results.items()}
                self._record(1, without_gpus, before)
                return True
            self._selector.observe(results)
            self._warm_up_results = results
        return False

    def _choose_mode(self) -> None:
        choice = self._selector.choice()
        self.mode = choice.mode
        if choice.pinned:
            self.runner.pin_to(idlest_cpu())
        if choice.caveat:
            self._reporter.caveat(choice.caveat)
        self.mode.prepare(self._plan, self._warm_up_results)
        chosen_for_user = self._plan.schedule.mode == Mode.AUTO and self.mode is not INTERLEAVED
        if self.mode.needs_trial or chosen_for_user:
            self._fallback = FallbackRounds(
                self.mode, self.runner, self.options, self._warm_up_results, self._observe
            )
            if self.mode.needs_trial:
                self._fallback.run_trial(WARM_UP, self._active_sides.sides, self.benchmarks.known)

    def _note_fallbacks(self) -> None:
        if not self._fallback:
            return
        for caveat in self._fallback.caveats():
            self._reporter.caveat(caveat)
        if in_mode := self._fallback.mostly_in_mode():
            self.interleaved_benchmarks = sorted(self.benchmarks.measured.keys() - in_mode)
        else:
            self.mode = INTERLEAVED

    def _measure(self) -> StopReason:
        elapsed = 0.0
        voided_in_a_row = 0
        for number, first in zip(itertools.count(1), first_sides(self.runner.seed)):
            started = self._clock()
            content = self._plan_round(elapsed)
            if isinstance(content, StopReason):
                return content
            counts = self._run_round(number, first, content)
            seconds = self._clock() - started
            elapsed += seconds
            if not counts:
                voided_in_a_row += 1
                if voided_in_a_row > _MAX_VOIDED_IN_A_ROW:
                    return StopReason.DISTURBED
                self.runner.wait_for_gpus()
                continue
            voided_in_a_row = 0
            if content.wanted == content.open:
                self._budget.add_full_round(seconds)
            else:
                self._budget.add_suspects_round(seconds, len(content.wanted) / len(content.open))
        raise AssertionError("both iterators are endless")

    def _plan_round(self, elapsed: float) -> _RoundContent | StopReason:
        """Choose the benchmarks of the next round, or the reason to stop."""
        settings, policy = self._plan.schedule, self._plan.policy
        done = self._counted_rounds
        may_narrow = done > 0 and not settings.spend_budget
        if may_narrow and (reason := self.experiment.stop_reason()):
            return reason
        if done >= policy.max_rounds:
            return StopReason.MAX_ROUNDS
        still_open = frozenset(self.benchmarks.measured)
        if may_narrow and len(self._budget.full_rounds) >= policy.min_rounds:
            still_open = self.experiment.open_benchmarks() or still_open
        suspects = self.experiment.suspects() if may_narrow else frozenset()
        left = settings.budget_seconds - elapsed
        coming = self._budget.next_round(left, len(suspects) / max(len(still_open), 1))
        if coming is None:
            return StopReason.BUDGET
        if done and self._reporter.limits.deadline - self._clock() < 2 * coming.seconds + 1:
            self._reporter.caveat("Measuring stopped short of its budget, to end within `timeout`.")
            return StopReason.BUDGET
        if (a_round := coming.seconds or self.warm_up_seconds) and not coming.for_suspects:
            owed = (settings.guaranteed_rounds - done) * a_round
            left = min(max(left, owed), (policy.max_rounds - done) * a_round)
        self._reporter.progress.seconds_left = left
        return _RoundContent(suspects if coming.for_suspects else still_open, still_open)

    def _run_round(self, number: int, first: Side, content: _RoundContent) -> bool:
        """Run and record a round. Returns whether it counts."""
        if content.wanted:  # With no warm-up, no name is known before the first round.
            self.options.narrow(content.wanted, self.benchmarks.known)
        self._reporter.progress.round = number
        self._reporter.progress.open_benchmarks = len(content.open)
        self._reporter.flush(every_seconds=_FLUSH_EVERY_SECONDS if number > 1 else 0, wait=True)
        self._reporter.raise_if_cancelled()
        sides = sorted(self._active_sides.sides, key=lambda side: side != first)
        request = RoundRequest(number, sides, self._harness_env)
        before = Counters.read()
        if self._fallback:
            results = self._fallback.run(number, sides, content.wanted, self.benchmarks.known)
        elif self._base_has_run:
            results = self._observe(self.mode.run_round(self.runner, request))
        else:
            results = self._observe(self._run_with_checks(request))
        return self._record(number, results, before)

    def _harness_env(self, side: Side) -> HarnessEnv:
        import_check = self._imports.environment(side, lambda: self.runner.hooks)
        return self.options.environment(self.mode) | import_check

    def _run_with_checks(self, request: RoundRequest) -> dict[Side, SideResult]:
        """Run the sides in turns. After their first run, check that they can be compared.

        If base fails the first time, it drops out and head goes on alone.
        """
        results = {}
        for side in request.sides:
            try:
                results[side] = self.runner.run_one(
                    side, request, watch_threads=request.number == WARM_UP
                )
            except JobFailedError as error:
                if side == Side.HEAD or self._base_has_run:
                    raise
                self._active_sides.base_failed(error, self._plan.run)
        if not self._base_has_run:
            self._imports.conclude(self._plan.run)
            self._active_sides.check_first_results(results)
            self._base_has_run = Side.BASE in results
        return results

    def _observe(self, results: Mapping[Side, SideResult]) -> dict[Side, SideResult]:
        """Learn the harness and the benchmarks from a round, and return the results to keep."""
        named = {
            side: replace(each, results=self.options.with_usual_names(each.results))
            for side, each in results.items()
        }
        for each in named.values():
            self.options.learn_format(each.results.format)
        return self.benchmarks.observe(named)

    def _record(self, number: int, results: Mapping[Side, SideResult], before: Counters) -> bool:
        """Report a round, and return whether it counts.

        A disturbed GPU can void a round. The values that were measured never do.
        """
        cpu_seconds = sum(each.usage.cpu_seconds for each in results.values())
        conditions = conditions_since(before, cpu_seconds, self.runner.latest_cpu)
        samples = self._samples(number, results)
        message = round_of(number, results, samples, conditions)
        if message.ByteSize() > MAX_ROUND_BYTES:
            limit = format_value(MAX_ROUND_BYTES, "bytes")
            raise JobFailedError(f"one round's results are over {limit}; split the suite")
        self._reporter.record(agent_pb2.AttemptEvent(round=message))
        if message.disturbances:
            self._reporter.log.note(f"Round {number} is voided by {message.disturbances[0].cause}")
            return False
        if not self._counted_rounds and (former_names := self.runner.former_names):
            self.experiment = Experiment(with_present_names(self._plan.policy, former_names))
        self.experiment.add_round(samples)
        self._counted_rounds += 1
        for side, each in results.items():
            if each.results.tests and benchmark_of_tests(self._plan.aliases) in each.names:
                self.tests.setdefault(side, each.results.tests)
        return True

    def _samples(self, number: int, results: Mapping[Side, SideResult]) -> list[Sample]:
        measured, skipped = self.benchmarks.measured, self.options.skipped
        expected = [each for name, each in measured.items() if name not in skipped]
        samples = samples_of(number, results, expected, self._plan.policy.summary)
        if reference := self._plan.reference:
            samples = with_reference_as_base(samples, reference)
            if all(each.side == Side.HEAD for each in samples):
                self._reporter.caveat(
                    f"The harness reported no {reference}, so head has nothing to be compared with."
                )
        if self._active_sides.base_lacks_benchmarks:
            samples += failures(number, Side.BASE, expected)
        if not self._counted_rounds:
            vanished = self.benchmarks.vanished - measured.keys()
            samples += only_on_base(number, vanished, bool(results[Side.HEAD].usage.exit_code))
        if not skipped:  # These figures are of the whole command, which a narrowed round is not.
            samples += gpu_samples(number, results, self._plan.suite)
        return samples
