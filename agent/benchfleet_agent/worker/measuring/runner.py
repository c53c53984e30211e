"""Runs the suite's command on the sides, and reads what it measured."""

import contextlib
from collections.abc import Callable, Sequence

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.executors.contract import Command
from benchfleet_agent.worker.command_runner import CommandResult, CommandRunner, Monitor
from benchfleet_agent.worker.gpus.allocation import GpuAllocation
from benchfleet_agent.worker.measuring.modes import duet
from benchfleet_agent.worker.measuring.results import (
    ResultsReader,
    renamed,
    whole_command,
    with_failed_tests,
)
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_agent.worker.workspace.sides import Checkout
from benchfleet_shared.harnesses.contract import HarnessEnv, ListingOutput
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.readers import MAX_BYTES, Results, ResultsError
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.text.sanitize import last_lines
from benchfleet_shared.v1 import samples_pb2

_FLUSH_EVERY_SECONDS = 4
_CANNOT_EXECUTE = 126

ControlsFor = Callable[[Side], HarnessEnv]


class BenchmarkRunner:
    def __init__(
        self,
        plan: Plan,
        checkouts: Sequence[Checkout],
        commands: CommandRunner,
        reporter: Reporter,
        seed: int,
        gpus: GpuAllocation | None,
    ) -> None:
        self._plan = plan
        self.checkouts = {each.side: each for each in checkouts}
        self._commands = commands
        self._reporter = reporter
        self._seed = seed
        self._gpus = gpus
        self.outputs: dict[Side, str] = {}
        """What each side printed in its first run."""
        self.head_failed = False
        self._formats: dict[Side, str] = {}
        self._cpu: int | None = None
        self._noted: set[str] = set()
        self._collectors = {
            e.side: ResultsReader(plan.results, e, reporter.masker.mask)
            for e in checkouts
            if plan.results
        }

    @property
    def can_pin(self) -> bool:
        return self._commands.executor.can_pin

    def pin_to(self, cpu: int) -> None:
        self._cpu = cpu
        self._reporter.log.note(f"Both sides run on CPU {cpu}")

    def wait_for_gpus(self) -> None:
        if self._gpus:
            self._gpus.wait_until_ready()

    def prepare(self, side: Side, script: str) -> None:
        """Runs a script of ours where the side's commands run, and with their rights."""
        checkout = self.checkouts[side]
        command = Command(script, checkout.dirs, checkout.env(), merge_output=True)
        [finished] = self._commands.run([command], flush_every_seconds=_FLUSH_EVERY_SECONDS)
        if finished.usage.exit_code:
            message = f"the files of `from-head` cannot be moved on {side}; see what `build` does"
            raise JobFailedError(message, finished.output.tail.read())

    def listing(self, side: Side, controls: HarnessEnv) -> ListingOutput:
        """A run that fails lists nothing. The warm-up will meet the same fault, and report it."""
        checkout = self.checkouts[side]
        listed = checkout.dirs.scratch / "list"
        checkout.dirs.remove(listed)
        controls |= HarnessEnv({"BENCH_LIST": checkout.dirs.job_path(listed)})
        [finished] = self._run([side], 0, lambda _: controls, doing="Listing the benchmarks")
        results = []
        with contextlib.suppress(ResultsError):
            results = [e.name for e in self._collectors[side].read(finished.output).measurements]
        output = finished.output.stdout.decode(errors="replace")
        output += checkout.dirs.text(checkout.output_file, MAX_BYTES)
        return ListingOutput(checkout.dirs.text(listed, MAX_BYTES).splitlines(), output, results)

    def alone(
        self, side: Side, number: int, controls: ControlsFor, monitor: Monitor | None = None
    ) -> SideResult:
        on_gpus = self._gpus.monitor() if self._gpus else None
        [finished] = self._run([side], number, controls, [w for w in (monitor, on_gpus) if w])
        # Before the exit code is looked at: a lost GPU is not the job's failure.
        gpu_use = on_gpus.finish() if on_gpus else None
        return SideResult(self._read(side, finished), finished.usage, gpu_use)

    def together(
        self, sides: Sequence[Side], number: int, controls: ControlsFor
    ) -> dict[Side, SideResult]:
        finished = self._run(sides, number, controls)
        return {
            side: SideResult(duet.by_cpu_time(self._read(side, each)), each.usage)
            for side, each in zip(sides, finished, strict=True)
        }

    def _run(
        self,
        sides: Sequence[Side],
        number: int,
        controls: ControlsFor,
        monitors: Sequence[Monitor] = (),
        doing: str = "Warm-up",
    ) -> list[CommandResult]:
        # Python's hash seed moves a program's speed by several percent. Shared by a round's sides,
        # it cancels out of their ratio; changed between rounds, it favours neither.
        shared = {"PYTHONHASHSEED": str((self._seed + number) % (2**32 - 1) + 1)}
        commands = []
        for side in sides:
            checkout, its = self.checkouts[side], controls(side)
            if side in self._collectors:
                self._collectors[side].before_run()
            env = {**shared, **checkout.env(number), **its.env}
            script, network = its.script(self._plan.run), self._plan.network
            commands.append(Command(script, checkout.dirs, env, cpu=self._cpu, network=network))
        self._reporter.progress.side = enum_number(sides[0], samples_pb2.Side)
        self._reporter.log.note(f"{f'Round {number}' if number else doing}: {' and '.join(sides)}")
        return self._commands.run(
            commands,
            flush_every_seconds=_FLUSH_EVERY_SECONDS,
            keep_output=bool(self._collectors),
            monitors=monitors,
        )

    def _read(self, side: Side, finished: CommandResult) -> Results:
        plan, code, tail = self._plan, finished.usage.exit_code, finished.output.tail.read()
        self._reporter.progress.side = enum_number(side, samples_pb2.Side)
        ended = f"`run` {finished.exit_description} on {side}"
        # Head's benchmarks may call what base lacks; the others' results still count.
        expected_of_base = side == Side.BASE and plan.from_head and plan.results
        if code and code not in plan.allow_exit and not expected_of_base:
            may_allow = plan.results and 0 < code < _CANNOT_EXECUTE
            remedy = "mend the command" + (", or add the code to `allow-exit`" if may_allow else "")
            raise JobFailedError(f"{ended}; {remedy}", tail)
        if plan.results is None:
            results = whole_command(plan.suite, finished.usage)
        else:
            try:
                results = self._collectors[side].read(finished.output)
            except ResultsError as error:
                if not (code and side in self._formats):
                    cause = f"{ended} and" if code else f"`run` on {side}"
                    raise JobFailedError(f"{cause} gave no benchmark: {error}", tail) from error
                # It has worked before, so every benchmark of this round has failed.
                results = Results(self._formats[side], ())
        self._formats[side] = results.format
        self.outputs.setdefault(side, last_lines(tail, count=50, width=200))
        for note in set(results.notes) - self._noted:
            self._noted.add(note)
            self._reporter.log.note(note)
        if code:
            self.head_failed |= side == Side.HEAD
            results = with_failed_tests(results, finished.output)
            self._reporter.caveat(f"{ended}; its results were read all the same.")
        return renamed(results, plan.aliases)
