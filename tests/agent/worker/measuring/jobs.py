"""A job's measuring parts, put together without a daemon, a checkout or a coordinator."""

import contextlib
import json
import os
import socket
import textwrap

from benchfleet_agent.executors.contract import Usage
from benchfleet_agent.executors.process import ProcessExecutor
from benchfleet_agent.executors.side_dirs import SideDirs
from benchfleet_agent.worker.command_runner import CommandOutput, CommandResult, CommandRunner
from benchfleet_agent.worker.measuring.active_sides import ActiveSides
from benchfleet_agent.worker.measuring.rounds import RoundLoop
from benchfleet_agent.worker.measuring.runner import BenchmarkRunner
from benchfleet_agent.worker.reporting.daemon_link import DaemonLink
from benchfleet_agent.worker.reporting.reporter import AttemptLimits, Reporter
from benchfleet_agent.worker.workspace.benchmark_files import CommitDiff
from benchfleet_agent.worker.workspace.sides import Checkout
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.model.samples import Sample
from benchfleet_shared.rpc.convert import from_message
from benchfleet_shared.suite.load import choose_suite, load_suite_file
from benchfleet_shared.suite.planning import RunParameters, plan_jobs
from tests.support.repos import suite_file


def plan_of(bench=(), **suite_keys):
    name, suite = choose_suite(load_suite_file(suite_file(**suite_keys).encode()), None)
    options = MeasureOptions(benchmarks=tuple(bench))
    [job] = plan_jobs(suite, RunParameters(name, "url", "h" * 40, "b" * 40, True, {}, options))
    return job.plan


class Clock:
    """Time that passes only when a test or a scripted command says so."""

    def __init__(self):
        self.now = 0.0

    def __call__(self):
        return self.now


class PromptDaemon(DaemonLink):
    """The link to a daemon whose uploads take no time."""

    def request_upload(self):
        pass

    def wait_for_upload(self, seconds):
        pass


class ScriptedCommands:
    """A command runner whose commands are calls of `harness(side, round, only)`.

    The harness returns nanoseconds by benchmark, or an exit code. A call takes `seconds`.
    """

    can_pin = False

    def __init__(self, harness, clock, seconds):
        self._harness, self._clock, self._seconds = harness, clock, seconds
        self.calls = []

    def run(self, commands, **_):
        return [self._call(each) for each in commands]

    def _call(self, command):
        with open(command.env["BENCH_ONLY"]) as file:  # noqa: PTH123
            call = command.env["BENCH_SIDE"], int(command.env["BENCH_ROUND"]), file.read().split()
        self.calls.append(call)
        self._clock.now += self._seconds
        answer, output = self._harness(*call), CommandOutput()
        if isinstance(answer, dict):
            rows = [{"name": name, "unit": "ns", "value": value} for name, value in answer.items()]
            answer, output.stdout = 0, bytearray(json.dumps(rows).encode())
        return CommandResult(Usage(answer, self._seconds, self._seconds, False), output)


class Job(contextlib.ExitStack):
    """With a `harness`, its commands are scripted. Without one, they are real processes."""

    def __init__(self, folder, plan, harness=None, seconds=1, seed=7, diff=None, modes=None):
        super().__init__()
        self.clock, self.events = Clock(), []
        self._daemon, worker = (self.enter_context(each) for each in socket.socketpair())
        limits = AttemptLimits(plan.timeout_seconds, plan.timeout_seconds, 1 << 20, folder, 0)
        link = PromptDaemon(worker.fileno())
        self.reporter = Reporter(self.events.append, link, limits, clock=self.clock)
        if harness:
            self.commands = ScriptedCommands(harness, self.clock, seconds)
        else:
            executor = self.enter_context(contextlib.closing(ProcessExecutor()))
            self.commands = CommandRunner(executor, self.reporter)
        checkouts = [self._checkout(folder, each) for each in plan.sides]
        self.sides = ActiveSides([e.side for e in checkouts], diff or CommitDiff(), self.reporter)
        self.runner = BenchmarkRunner(plan, checkouts, self.commands, self.reporter, seed)
        self.loop = RoundLoop(plan, self.sides, self.runner, self.reporter, self.clock, modes)

    @property
    def rounds(self):
        return [each.round for each in self.events if each.HasField("round")]

    def values(self, benchmark, side):
        """Each round's value of a benchmark on one side. None stands for a failure."""
        samples = (from_message(s, Sample) for each in self.rounds for s in each.samples)
        return [
            None if each.failed else each.value
            for each in samples
            if (each.benchmark, each.side, each.primary) == (benchmark, side, True)
        ]

    def write(self, files):
        """Puts the same files in both checkouts."""
        for checkout in self.runner.checkouts.values():
            for name, text in files.items():
                (checkout.directory / name).parent.mkdir(exist_ok=True)
                (checkout.directory / name).write_text(textwrap.dedent(text))
        return self

    def cancel(self):
        self._daemon.close()

    def _checkout(self, folder, side_plan):
        dirs = SideDirs(folder / side_plan.side, folder / "inputs", isolated=False)
        dirs.make()
        dirs.checkout.mkdir()
        return Checkout(side_plan, dirs, {"PATH": os.defpath}, {})
