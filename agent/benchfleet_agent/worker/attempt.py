"""One attempt, from checkout to outcome."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Mapping

from benchfleet_agent.endings import (
    EarlyEndError,
    InterruptedAttemptError,
    JobFailedError,
)
from benchfleet_agent.executors.launcher import reap
from benchfleet_agent.executors.process import ProcessExecutor
from benchfleet_agent.gpus.allotment import Allotment, allotted
from benchfleet_agent.layout import Layout, remove_tree
from benchfleet_agent.measuring.roster import BorrowedFilesError, Roster
from benchfleet_agent.measuring.rounds import Rounds
from benchfleet_agent.measuring.runner import Runner
from benchfleet_agent.processes import stop_descendants
from benchfleet_agent.worker.journal import Journal
from benchfleet_agent.worker.shell import Finished, Shell
from benchfleet_agent.workspace.artifacts import collect_artifacts
from benchfleet_agent.workspace.benchmark_files import Differences, copy_from_head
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
        self._outcome = agent_pb2.Outcome(ending=agent_pb2.ENDING_MEASURED)

    def carry_out(self) -> agent_pb2.Outcome:
        """When this returns, the job has no process and no file left."""
        try:
            self._check_out(*self._checkouts)
            with self._gpus() as gpus, contextlib.closing(ProcessExecutor()) as executor:
                try:
                    self._build_and_measure(Shell(executor, self._journal), gpus)
                finally:
                    stop_descendants(os.getpid())
        except EarlyEndError as error:
            self._end(error)
        except (OSError, BenchfleetError) as error:
            self._end(InterruptedAttemptError(f"the agent could not go on: {error}"))
        reap()
        if self._plan.artifacts and self._outcome.ending != agent_pb2.ENDING_INTERRUPTED:
            self._enter(jobs_pb2.STEP_ARTIFACTS, None, "Collecting artifacts")
            collect_artifacts(self._plan.artifacts, list(self._checkouts.values()), self._journal)
        remove_tree(self._workspace)
        cut = self._journal.log.close()
        self._outcome.caveats.extend([*self._journal.caveats, *([cut] if cut else [])])
        return self._outcome

    def _check_out(self, *sides: Side) -> None:
        for side in sides:
            checkout = self._checkouts[side]
            commit = checkout.plan.commit
            self._enter(jobs_pb2.STEP_CHECKOUT, side, f"Checking out {side} at {commit[:10]}")
            self._workspace.mkdir(parents=True, exist_ok=True)
            checkout.only_file.write_text("")
            check_out(self._mirror, commit, checkout.directory, self._mirrors)

    @contextlib.contextmanager
    def _gpus(self) -> Iterator[Allotment | None]:
        if self._plan.gpus is None:
            yield None
            return
        with allotted(self._plan.gpus, self._plan.schedule.gpu_wait_seconds, self._journal) as gpus:
            self._outcome.gpus.extend(gpus.gpus)
            uuids = [each.uuid for each in gpus.gpus]
            for side, checkout in self._checkouts.items():
                self._checkouts[side] = dataclasses.replace(checkout, gpu_uuids=uuids)
            yield gpus

    def _build_and_measure(self, shell: Shell, gpus: Allotment | None) -> None:
        differences = Differences()
        if base := self._checkouts.get(Side.BASE):
            head, from_head = self._checkouts[Side.HEAD], self._plan.from_head
            differences = Differences.between(head, base, from_head, self._mirror.git)
            copy_from_head(from_head, head, base)
        # Head first: if it fails, base's build would be wasted.
        if not self._build_side(Side.HEAD, shell):
            raise JobFailedError("`supported-if` fails on head; mend it, or run another suite")
        caveats_so_far = len(self._journal.caveats)
        try:
            self._compare(differences, shell, gpus)
        except BorrowedFilesError:
            del self._journal.caveats[caveats_so_far:]
            self._journal.caveat("Head's benchmark files do not work on base, which ran its own.")
            remove_tree(self._checkouts[Side.BASE].directory)
            self._check_out(Side.BASE)
            own = Differences(differences.added, differences.modified)
            self._compare(own, shell, gpus)

    def _compare(self, differences: Differences, shell: Shell, gpus: Allotment | None) -> None:
        roster = Roster(self._checkouts, differences, self._journal)
        try:
            if Side.BASE in roster.sides and not self._build_side(Side.BASE, shell):
                roster.base_is_unsupported()
        except JobFailedError as error:
            roster.base_failed(error)
        checkouts = list(self._checkouts.values())
        runner = Runner(self._plan, checkouts, shell, self._journal, self._seed, gpus)
        rounds = Rounds(self._plan, roster, runner, self._journal, checkouts[0].only_file)
        reason = rounds.measure(self._seed)
        self._journal.log.note(f"Finished measuring: {reason}")
        self._outcome.stop_reason = enum_number(reason, verdicts_pb2.StopReason)
        self._outcome.mode = enum_number(rounds.mode, jobs_pb2.Mode)
        self._outcome.outputs.extend(
            jobs_pb2.RawOutput(side=enum_number(side, samples_pb2.Side), text=text)
            for side, text in sorted(runner.outputs.items())
            if text
        )
        if roster.failure:
            self._outcome.ending = agent_pb2.ENDING_FAILED
            self._outcome.failure.CopyFrom(roster.failure)
        elif Side.BASE in roster.sides and (caveat := differences.caveat(rounds.benchmarks)):
            self._journal.caveat(caveat)

    def _build_side(self, side: Side, shell: Shell) -> bool:
        """Returns whether the side is supported."""

        def run(script: str, doing: str) -> Finished:
            self._enter(jobs_pb2.STEP_BUILD, side, f"{doing} {side}")
            command = self._checkouts[side].step(script)
            return shell.run([command], share_every_seconds=_SHARE_EVERY_SECONDS)[0]

        check = self._plan.supported_if
        if check and run(check, "Asking `supported-if` of").usage.exit_code:
            return False
        if self._plan.build:
            build = run(self._plan.build, "Building")
            if build.usage.exit_code:
                remedy = "mend the build" if side == Side.HEAD else "choose a base that builds"
                message = f"`build` {build.exit_words} on {side}; {remedy}"
                raise JobFailedError(message, build.output.tail.read())
        return True

    def _enter(self, step: jobs_pb2.Step.ValueType, side: Side | None, title: str) -> None:
        self._journal.progress = jobs_pb2.Progress(
            step=step, side=enum_number(side, samples_pb2.Side)
        )
        self._journal.log.note(title)
        self._journal.share()

    def _end(self, error: EarlyEndError) -> None:
        self._outcome.ending = error.ending
        self._outcome.failure.CopyFrom(self._journal.failure(str(error), error.output))
