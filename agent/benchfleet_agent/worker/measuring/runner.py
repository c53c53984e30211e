"""Runs the suite's `run` command on the sides, and reads what it measured."""

import contextlib
import os
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.executors.contract import Command
from benchfleet_agent.worker.command_runner import CommandResult, CommandRunner, Listener, Monitor
from benchfleet_agent.worker.gpus.allocation import GpuAllocation
from benchfleet_agent.worker.measuring.activity import Activity, ActivityMonitor
from benchfleet_agent.worker.measuring.named_tests import without_ignored_tests
from benchfleet_agent.worker.measuring.results import (
    ResultsReader,
    renamed,
    whole_command,
    with_failed_tests,
)
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_agent.worker.workspace.sides import Checkout
from benchfleet_shared.harnesses import hooks
from benchfleet_shared.harnesses.contract import HarnessEnv, ListingOutput
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.readers import MAX_BYTES, Results, ResultsError
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.text.sanitize import last_lines
from benchfleet_shared.v1 import samples_pb2

WARM_UP = 0
"""The round number of warm-up and listing runs."""
_FLUSH_EVERY_SECONDS = 4
_CANNOT_EXECUTE = 126


@dataclass(frozen=True)
class RoundRequest:
    """One round that is to be run."""

    number: int
    sides: Sequence[Side]
    """In the order in which they start."""
    harness_env: Callable[[Side], HarnessEnv]
    benchmarks: frozenset[str] = frozenset()
    """The benchmarks that it is for, once their names are known."""
    reject: Callable[[str, str], None] | None = None
    """Takes a benchmark, and why this mode does not suit it. It will be interleaved instead.

    If this is set, a failure is not yet the job's, since the mode may have caused it.
    """
    cpu: int | None = None
    """A core for this round's commands, in place of the job's."""
    same_addresses: bool = False
    """Give both sides the same memory addresses, which change from round to round."""


class BenchmarkRunner:
    """The runner of a job's `run` command. Measuring modes build their rounds from its methods."""

    def __init__(
        self,
        plan: Plan,
        checkouts: Sequence[Checkout],
        commands: CommandRunner,
        reporter: Reporter,
        seed: int,
        gpus: GpuAllocation | None = None,
    ) -> None:
        self._plan = plan
        self.checkouts = {each.side: each for each in checkouts}
        self._commands = commands
        self._reporter = reporter
        self.seed = seed
        self._gpus = gpus
        self.outputs: dict[Side, str] = {}
        """What each side printed in its first run."""
        self.head_failed = False
        self.former_names: dict[str, str] = {}
        self._formats: dict[Side, str] = {}
        self._cpu: int | None = None
        self.latest_cpu: int | None = None
        """The core to which the latest round was pinned."""
        self._logged_notes: set[str] = set()
        self._warned: set[Side] = set()
        self._readers = {
            each.side: ResultsReader(plan.results, each, reporter.masker.mask)
            for each in checkouts
            if plan.results
        }

    @property
    def can_pin(self) -> bool:
        return self._commands.can_pin

    @cached_property
    def hooks(self) -> str:
        """The folder of the harness hooks, as commands see it. They are installed on first use."""
        dirs = self.checkouts[Side.HEAD].dirs
        hooks.install(dirs.inputs / "hooks")
        return dirs.job_path(dirs.inputs / "hooks")

    def pin_to(self, cpu: int) -> None:
        self._cpu = cpu
        self._reporter.log.note(f"Both sides run on CPU {cpu}")

    def wait_for_gpus(self) -> None:
        if self._gpus:
            self._gpus.wait_until_ready()

    def move_files(self, side: Side, script: str) -> None:
        """Run a script that moves `from-head` files, with the rights of the side's commands."""
        checkout = self.checkouts[side]
        command = Command(script, checkout.dirs, checkout.env(), merge_output=True)
        [result] = self._commands.run([command], flush_every_seconds=_FLUSH_EVERY_SECONDS)
        if result.usage.exit_code:
            message = f"the files of `from-head` cannot be moved on {side}; see what `build` does"
            raise JobFailedError(message, result.output.tail.read())

    def run_unmeasured(
        self, side: Side, env: HarnessEnv, title: str, monitors: Sequence[Monitor] = ()
    ) -> CommandResult:
        """Run the harness for a hook's or a profiler's sake. It may fail; no results are read."""
        return self._run([side], RoundRequest(WARM_UP, [side], lambda _: env), monitors, title)[0]

    def run_listing(self, side: Side, env: HarnessEnv) -> ListingOutput:
        """Run the harness so that it lists its benchmarks.

        A run that fails lists nothing. The warm-up will meet the same fault, and report it.
        """
        checkout = self.checkouts[side]
        list_file = checkout.dirs.scratch / "list"
        checkout.dirs.remove(list_file)
        env |= HarnessEnv({"BENCH_LIST": checkout.dirs.job_path(list_file)})
        request = RoundRequest(WARM_UP, [side], lambda _: env)
        [result] = self._run([side], request, title="Listing the benchmarks")
        names = []
        with contextlib.suppress(ResultsError):
            names = [each.name for each in self._readers[side].read(result.output).measurements]
        output = result.output.stdout.decode(errors="replace")
        output += checkout.dirs.read_text(checkout.output_file, MAX_BYTES)
        lines = checkout.dirs.read_text(list_file, MAX_BYTES).splitlines()
        return ListingOutput(lines, output, names)

    def run_one(
        self, side: Side, request: RoundRequest, *, watch_threads: bool = False
    ) -> SideResult:
        """Run one side alone. Watching its threads disturbs it, so only the warm-up does that."""
        threads = ActivityMonitor() if watch_threads else None
        gpus = self._gpus.monitor() if self._gpus else None
        [result] = self._run([side], request, [each for each in (threads, gpus) if each])
        # Before the exit code is checked, because a lost GPU is not the job's fault.
        gpu_use = gpus.finish() if gpus else None
        activity = threads.activity() if threads else Activity()
        takes_turns = os.path.lexists(self.checkouts[side].takes_turns_file)
        results = self._read(side, result, request)
        return SideResult(results, result.usage, gpu_use, activity, takes_turns)

    def run_concurrently(
        self, request: RoundRequest, listener: Listener | None = None
    ) -> dict[Side, SideResult]:
        """Start all the sides at once, and wait for them all."""
        gpus = self._gpus.monitor() if self._gpus else None
        results = self._run(request.sides, request, [gpus] if gpus else [], listener=listener)
        # The sides shared the GPUs, so their memory and energy belong to neither.
        shared = replace(gpus.finish(), peak_bytes=None, joules=None) if gpus else None
        return {
            side: SideResult(self._read(side, result, request), result.usage, shared)
            for side, result in zip(request.sides, results, strict=True)
        }

    def _run(
        self,
        sides: Sequence[Side],
        request: RoundRequest,
        monitors: Sequence[Monitor] = (),
        title: str = "Warm-up",
        listener: Listener | None = None,
    ) -> list[CommandResult]:
        for side in sides:
            if side in self._readers:
                self._readers[side].before_run()
        commands = [self._command(side, request) for side in sides]
        if request.number != WARM_UP:
            title = f"Round {request.number}"
        self._reporter.progress.side = enum_number(sides[0], samples_pb2.Side)
        self._reporter.log.note(f"{title}: {' and '.join(sides)}")
        return self._commands.run(
            commands,
            flush_every_seconds=_FLUSH_EVERY_SECONDS,
            keep_output=bool(self._readers),
            monitors=monitors,
            listener=listener,
        )

    def _command(self, side: Side, request: RoundRequest) -> Command:
        checkout, harness = self.checkouts[side], request.harness_env(side)
        # Python's hash seed moves a program's speed by several percent. Shared by a round's sides,
        # it cancels out of their ratio; changed between rounds, it favours neither.
        hash_seed = (self.seed + request.number) % (2**32 - 1) + 1
        env = {"PYTHONHASHSEED": str(hash_seed), **checkout.env(request.number), **harness.env}
        script = harness.script(self._plan.run)
        cpu = self.latest_cpu = self._cpu if request.cpu is None else request.cpu
        addresses = random.Random(hash_seed).getrandbits(32) if request.same_addresses else None
        return Command(
            script, checkout.dirs, env, cpu=cpu, network=self._plan.network, address_seed=addresses
        )

    def _read(self, side: Side, result: CommandResult, request: RoundRequest) -> Results:
        self._reporter.progress.side = enum_number(side, samples_pb2.Side)
        self._check_exit_code(side, result)
        results = self._results_of(side, result, request)
        self._formats[side] = results.format
        self.outputs.setdefault(side, last_lines(result.output.tail.read(), count=50, width=200))
        self._report_notes(side, results)
        if side == Side.HEAD:
            self.former_names |= results.former_names
        if result.usage.exit_code:
            results = with_failed_tests(results, result.output)
        if result.usage.exit_code and not request.reject:
            self.head_failed |= side == Side.HEAD
            self._reporter.caveat(f"{_ending(side, result)}; its results were read all the same.")
        results = without_ignored_tests(results, self._plan.policy.ignored_tests)
        return renamed(results, self._plan.aliases)

    def _report_notes(self, side: Side, results: Results) -> None:
        for note in set(results.notes) - self._logged_notes:
            self._logged_notes.add(note)
            self._reporter.log.note(note)
        # A warning may quote a number, and so be new in each round.
        if results.warnings and side not in self._warned:
            self._warned.add(side)
            for warning in results.warnings:
                self._reporter.caveat(f"In the output of {side}, {warning}.")

    def _check_exit_code(self, side: Side, result: CommandResult) -> None:
        plan, code = self._plan, result.usage.exit_code
        # Some of head's benchmarks may call code that base lacks. The others still count.
        base_may_fail = side == Side.BASE and plan.from_head and plan.results
        if code == 0 or code in plan.allow_exit or base_may_fail:
            return
        remedy = "fix the command"
        if plan.results and 0 < code < _CANNOT_EXECUTE:
            remedy += ", or add the code to `allow-exit`"
        raise JobFailedError(f"{_ending(side, result)}; {remedy}", result.output.tail.read())

    def _results_of(self, side: Side, result: CommandResult, request: RoundRequest) -> Results:
        if self._plan.results is None:
            return whole_command(self._plan.suite, result.usage)
        try:
            if request.harness_env(side).command:
                return self._readers[side].read_stdout(result.output)
            return self._readers[side].read(result.output)
        except ResultsError as error:
            if result.usage.exit_code and side in self._formats:
                # It has worked before, so every benchmark of this round has failed.
                return Results(self._formats[side], ())
            cause = f"{_ending(side, result)} and" if result.usage.exit_code else f"`run` on {side}"
            message = f"{cause} gave no benchmark: {error}"
            raise JobFailedError(message, result.output.tail.read()) from error


def _ending(side: Side, result: CommandResult) -> str:
    return f"`run` {result.exit_description} on {side}"
