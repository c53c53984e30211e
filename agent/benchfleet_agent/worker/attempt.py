"""One attempt, from checkout to outcome."""

import contextlib
import os
from collections.abc import Mapping

from benchfleet_agent.endings import (
    EarlyEndError,
    InterruptedAttemptError,
    JobFailedError,
)
from benchfleet_agent.executors.launcher import reap
from benchfleet_agent.executors.process import ProcessExecutor
from benchfleet_agent.layout import Layout, remove_tree
from benchfleet_agent.measuring.rounds import Roster, Rounds
from benchfleet_agent.measuring.runner import Runner
from benchfleet_agent.processes import stop_descendants
from benchfleet_agent.worker.journal import Journal
from benchfleet_agent.worker.shell import Finished, Shell
from benchfleet_agent.workspace import benchmark_files
from benchfleet_agent.workspace.artifacts import collect_artifacts
from benchfleet_agent.workspace.checkout import check_out
from benchfleet_agent.workspace.sides import Checkout
from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.git import Git, Mirror
from benchfleet_shared.plan import Plan
from benchfleet_shared.samples import Side
from benchfleet_shared.v1 import agent_pb2, jobs_pb2, samples_pb2, verdicts_pb2
from benchfleet_shared.wire import enum_number, from_message

_SHARE_EVERY_SECONDS = 0.25


class Attempt:
    def __init__(
        self,
        assignment: agent_pb2.Assignment,
        layout: Layout,
        env: Mapping[str, str],
        journal: Journal,
    ) -> None:
        self._plan = from_message(assignment.plan, Plan)
        self._seed = assignment.seed
        self._journal = journal
        self._workspace = layout.workspaces / assignment.attempt_id
        self._mirrors = Git(layout.mirrors, check_in=journal.check_in)
        self._mirror = Mirror(self._plan.repository_url, self._mirrors)
        self._checkouts = {s.side: Checkout(s, self._workspace, env) for s in self._plan.sides}
        self._roster = Roster(list(self._checkouts), self._base_cannot_run)
        self._benchmarks_are_new = False
        self._outcome = agent_pb2.Outcome(ending=agent_pb2.ENDING_MEASURED)

    def carry_out(self) -> agent_pb2.Outcome:
        """When this returns, the job has no process and no file left."""
        try:
            self._check_out()
            with contextlib.closing(ProcessExecutor()) as executor:
                shell = Shell(executor, self._journal)
                try:
                    self._build(shell)
                    self._measure(shell)
                finally:
                    stop_descendants(os.getpid())
        except EarlyEndError as error:
            self._end(error)
        except (OSError, BenchfleetError) as error:
            self._end(InterruptedAttemptError(f"the agent could not go on: {error}"))
        reap()
        if self._plan.artifacts and self._outcome.ending != agent_pb2.ENDING_INTERRUPTED:
            self._enter(jobs_pb2.STEP_COLLECT, None, "Collecting artifacts")
            collect_artifacts(self._plan.artifacts, list(self._checkouts.values()), self._journal)
        remove_tree(self._workspace)
        cut = self._journal.log.close()
        self._outcome.caveats.extend([*self._journal.caveats, *([cut] if cut else [])])
        return self._outcome

    def _check_out(self) -> None:
        for side, checkout in self._checkouts.items():
            commit = checkout.plan.commit
            self._enter(jobs_pb2.STEP_CHECKOUT, side, f"Checking out {side} at {commit[:10]}")
            self._workspace.mkdir(parents=True, exist_ok=True)
            checkout.only_file.touch()
            check_out(self._mirror, commit, checkout.directory, self._mirrors)
        if base := self._checkouts.get(Side.BASE):
            head, from_head = self._checkouts[Side.HEAD], self._plan.from_head
            self._benchmarks_are_new = benchmark_files.are_new(
                self._plan.run, from_head, head, base
            )
            benchmark_files.copy_from_head(from_head, head, base)

    def _build(self, shell: Shell) -> None:
        """Head first: if it fails, base's build would be wasted."""
        for side in self._checkouts:
            try:
                self._build_side(side, shell)
            except JobFailedError as error:
                if side == Side.HEAD:
                    raise
                self._go_on_without_base(error)

    def _build_side(self, side: Side, shell: Shell) -> None:
        def run(script: str, doing: str) -> Finished:
            self._enter(jobs_pb2.STEP_BUILD, side, f"{doing} {side}")
            command = self._checkouts[side].step(script)
            return shell.run([command], share_every_seconds=_SHARE_EVERY_SECONDS)[0]

        if self._plan.supported_if:
            check = run(self._plan.supported_if, "Asking `supported-if` of")
            if check.usage.exit_code and side == Side.HEAD:
                message = (
                    f"`supported-if` {check.exit_words} on head; mend it, or run another suite"
                )
                raise JobFailedError(message, check.output.tail.read())
            if check.usage.exit_code:
                self._roster.sides.remove(side)
                self._journal.caveat("Base fails `supported-if`, so head was measured alone.")
                return
        if self._plan.build:
            build = run(self._plan.build, "Building")
            if build.usage.exit_code:
                remedy = "mend the build" if side == Side.HEAD else "choose a base that builds"
                message = f"`build` {build.exit_words} on {side}; {remedy}"
                raise JobFailedError(message, build.output.tail.read())

    def _measure(self, shell: Shell) -> None:
        head = self._checkouts[Side.HEAD]
        runner = Runner(
            self._plan, list(self._checkouts.values()), shell, self._journal, self._seed
        )
        rounds = Rounds(self._plan, self._roster, runner, self._journal, head.only_file)
        reason = rounds.measure(self._seed)
        self._outcome.stop_reason = enum_number(reason, verdicts_pb2.StopReason)
        self._outcome.mode = enum_number(rounds.mode, jobs_pb2.Mode)
        self._outcome.outputs.extend(
            jobs_pb2.RawOutput(side=enum_number(side, samples_pb2.Side), text=text)
            for side, text in sorted(runner.outputs.items())
            if text
        )
        self._journal.log.note(f"Finished measuring: {reason}")
        if Side.BASE in self._roster.sides:
            base = self._checkouts[Side.BASE]
            modified = benchmark_files.modified(head, base, self._plan.from_head, self._mirror.git)
            if caveat := benchmark_files.caveat_if_differing(modified, rounds.benchmarks):
                self._journal.caveat(caveat)

    def _base_cannot_run(self, error: JobFailedError) -> None:
        if not self._benchmarks_are_new:
            self._go_on_without_base(error)
            return
        self._roster.sides.remove(Side.BASE)
        self._roster.base_lacks_benchmarks = True
        hint = "" if self._plan.from_head else " `from-head` would try head's files on base."
        self._journal.caveat(f"The benchmarks are new in head, and do not run on base.{hint}")

    def _go_on_without_base(self, error: JobFailedError) -> None:
        """The job has failed, but head's values are still worth showing."""
        self._roster.sides.remove(Side.BASE)
        self._end(error, "could not compare: ")

    def _enter(self, step: jobs_pb2.Step.ValueType, side: Side | None, title: str) -> None:
        self._journal.progress = jobs_pb2.Progress(
            step=step, side=enum_number(side, samples_pb2.Side)
        )
        self._journal.log.note(title)
        self._journal.share()

    def _end(self, error: EarlyEndError, prefix: str = "") -> None:
        progress = self._journal.progress
        self._outcome.ending = error.ending
        self._outcome.failure.CopyFrom(
            jobs_pb2.Failure(
                step=progress.step,
                side=progress.side,
                message=f"{prefix}{error}",
                output=error.output,
            )
        )
        self._journal.log.note(f"Ended: {prefix}{error}")
