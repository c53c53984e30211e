"""Runs the suite's command on the sides, and reads what it measured."""

import contextlib
from collections.abc import Callable, Sequence

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.executors.contract import Command
from benchfleet_agent.worker.command_runner import Finished, Shell, Watcher
from benchfleet_agent.worker.gpus.allocation import Allotment
from benchfleet_agent.worker.measuring import duet
from benchfleet_agent.worker.measuring.results import (
    Collector,
    renamed,
    whole_command,
    with_failed_tests,
)
from benchfleet_agent.worker.measuring.samples import Reading
from benchfleet_agent.worker.reporting.reporter import Journal
from benchfleet_agent.worker.workspace.sides import Checkout
from benchfleet_shared.harnesses.contract import Controls, Listing
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.readers import MAX_BYTES, Results, ResultsError
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.text.sanitize import last_lines
from benchfleet_shared.v1 import samples_pb2

_SHARE_EVERY_SECONDS = 4
_CANNOT_EXECUTE = 126

ControlsFor = Callable[[Side], Controls]


class Runner:
    def __init__(
        self,
        plan: Plan,
        checkouts: Sequence[Checkout],
        shell: Shell,
        journal: Journal,
        seed: int,
        gpus: Allotment | None,
    ) -> None:
        self._plan = plan
        self.checkouts = {each.side: each for each in checkouts}
        self._shell = shell
        self._journal = journal
        self._seed = seed
        self._gpus = gpus
        self.outputs: dict[Side, str] = {}
        """What each side printed in its first run."""
        self.head_failed = False
        self._formats: dict[Side, str] = {}
        self._cpu: int | None = None
        self._noted: set[str] = set()
        self._collectors = {
            e.side: Collector(plan.results, e, journal.masker.mask)
            for e in checkouts
            if plan.results
        }

    @property
    def can_pin(self) -> bool:
        return self._shell.executor.can_pin

    def pin_to(self, cpu: int) -> None:
        self._cpu = cpu
        self._journal.log.note(f"Both sides run on CPU {cpu}")

    def wait_for_gpus(self) -> None:
        if self._gpus:
            self._gpus.wait_until_ready()

    def prepare(self, side: Side, script: str) -> None:
        """Runs a script of ours where the side's commands run, and with their rights."""
        checkout = self.checkouts[side]
        command = Command(script, checkout.room, checkout.env(), merge_output=True)
        [finished] = self._shell.run([command], share_every_seconds=_SHARE_EVERY_SECONDS)
        if finished.usage.exit_code:
            message = f"the files of `from-head` cannot be moved on {side}; see what `build` does"
            raise JobFailedError(message, finished.output.tail.read())

    def listing(self, side: Side, controls: Controls) -> Listing:
        """A run that fails lists nothing. The warm-up will meet the same fault, and report it."""
        checkout = self.checkouts[side]
        listed = checkout.room.scratch / "list"
        checkout.room.remove(listed)
        controls |= Controls({"BENCH_LIST": checkout.room.seen(listed)})
        [finished] = self._run([side], 0, lambda _: controls, doing="Listing the benchmarks")
        results = []
        with contextlib.suppress(ResultsError):
            results = [e.name for e in self._collectors[side].read(finished.output).measurements]
        output = finished.output.stdout.decode(errors="replace")
        output += checkout.room.text(checkout.output_file, MAX_BYTES)
        return Listing(checkout.room.text(listed, MAX_BYTES).splitlines(), output, results)

    def alone(
        self, side: Side, number: int, controls: ControlsFor, watcher: Watcher | None = None
    ) -> Reading:
        on_gpus = self._gpus.watcher() if self._gpus else None
        [finished] = self._run([side], number, controls, [w for w in (watcher, on_gpus) if w])
        # Before the exit code is looked at: a lost GPU is not the job's failure.
        gpu_use = on_gpus.finish() if on_gpus else None
        return Reading(self._read(side, finished), finished.usage, gpu_use)

    def together(
        self, sides: Sequence[Side], number: int, controls: ControlsFor
    ) -> dict[Side, Reading]:
        finished = self._run(sides, number, controls)
        return {
            side: Reading(duet.by_cpu_time(self._read(side, each)), each.usage)
            for side, each in zip(sides, finished, strict=True)
        }

    def _run(
        self,
        sides: Sequence[Side],
        number: int,
        controls: ControlsFor,
        watchers: Sequence[Watcher] = (),
        doing: str = "Warm-up",
    ) -> list[Finished]:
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
            commands.append(Command(script, checkout.room, env, cpu=self._cpu, network=network))
        self._journal.progress.side = enum_number(sides[0], samples_pb2.Side)
        self._journal.log.note(f"{f'Round {number}' if number else doing}: {' and '.join(sides)}")
        return self._shell.run(
            commands,
            share_every_seconds=_SHARE_EVERY_SECONDS,
            keep_output=bool(self._collectors),
            watchers=watchers,
        )

    def _read(self, side: Side, finished: Finished) -> Results:
        plan, code, tail = self._plan, finished.usage.exit_code, finished.output.tail.read()
        self._journal.progress.side = enum_number(side, samples_pb2.Side)
        ended = f"`run` {finished.exit_words} on {side}"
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
            self._journal.log.note(note)
        if code:
            self.head_failed |= side == Side.HEAD
            results = with_failed_tests(results, finished.output)
            self._journal.caveat(f"{ended}; its results were read all the same.")
        return renamed(results, plan.aliases)
