"""Builds the sides, and measures them."""

from collections.abc import Collection
from dataclasses import dataclass

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.worker.command_runner import Finished
from benchfleet_agent.worker.gpus.allocation import Allotment
from benchfleet_agent.worker.measuring.active_sides import BorrowedFilesError, Roster
from benchfleet_agent.worker.measuring.rounds import Rounds
from benchfleet_agent.worker.measuring.runner import Runner
from benchfleet_agent.worker.reporting.reporter import Journal
from benchfleet_agent.worker.workspace.benchmark_files import Differences, copy_from_head
from benchfleet_agent.worker.workspace.workspace import Stage
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.v1 import agent_pb2, jobs_pb2, samples_pb2, verdicts_pb2


@dataclass(frozen=True)
class Comparing:
    plan: Plan
    stage: Stage
    journal: Journal
    seed: int
    gpus: Allotment | None

    def run(self, outcome: agent_pb2.Outcome) -> None:
        differences, journal = Differences(), self.journal
        if base := self.stage.checkouts.get(Side.BASE):
            head, from_head = self.stage.checkouts[Side.HEAD], self.plan.from_head
            differences = Differences.between(head, base, from_head, self.stage.mirror.git)
            copy_from_head(from_head, head, base)
        # Head first: if it fails, base's build would be wasted.
        if not self._build(Side.HEAD, given=()):
            raise JobFailedError("`supported-if` fails on head; mend it, or run another suite")
        caveats_so_far = len(journal.caveats)
        try:
            self._compare(differences, outcome)
        except BorrowedFilesError:
            del journal.caveats[caveats_so_far:]
            journal.caveat("Head's benchmark files do not work on base, which ran its own.")
            self.stage.start_over(Side.BASE)
            self._compare(Differences(differences.added, differences.modified), outcome)

    def _compare(self, differences: Differences, outcome: agent_pb2.Outcome) -> None:
        roster = Roster(self.stage.checkouts, differences, self.journal)
        try:
            if Side.BASE in roster.sides and not self._build(Side.BASE, differences.from_head):
                roster.base_is_unsupported()
        except JobFailedError as error:
            roster.base_failed(error)
        checkouts = list(self.stage.checkouts.values())
        runner = Runner(self.plan, checkouts, self.stage.shell, self.journal, self.seed, self.gpus)
        rounds = Rounds(self.plan, roster, runner, self.journal)
        reason = rounds.measure(self.seed)
        self.journal.log.note(f"Finished measuring: {reason}")
        outcome.stop_reason = enum_number(reason, verdicts_pb2.StopReason)
        outcome.run_failed = runner.head_failed
        outcome.benchmarks_are_new = roster.benchmarks_are_new
        outcome.mode = enum_number(rounds.mode, jobs_pb2.Mode)
        outcome.outputs.extend(
            jobs_pb2.RawOutput(side=enum_number(side, samples_pb2.Side), text=text)
            for side, text in sorted(runner.outputs.items())
            if text
        )
        if roster.failure:
            outcome.ending = agent_pb2.ENDING_FAILED
            outcome.failure.CopyFrom(roster.failure)
        elif Side.BASE in roster.sides and (caveat := differences.caveat(rounds.benchmarks)):
            self.journal.caveat(caveat)

    def _build(self, side: Side, given: Collection[str]) -> bool:
        """Returns whether the side is supported. `given` are the paths that it has from head."""
        builds, checkout = self.stage.builds, self.stage.checkouts[side]
        if not builds:
            return self._build_anew(side)
        key = builds.key(checkout, given)
        if builds.restore(checkout, key):
            return True
        if supported := self._build_anew(side):
            builds.keep(checkout, key)
        return supported

    def _build_anew(self, side: Side) -> bool:
        def run(script: str, doing: str) -> Finished:
            self.journal.enter(jobs_pb2.STEP_BUILD, side, f"{doing} {side}")
            return self.stage.run(side, script)

        self.stage.furnish(side)
        check = self.plan.supported_if
        if check and run(check, "Asking `supported-if` of").usage.exit_code:
            return False
        if self.plan.build:
            build = run(self.plan.build, "Building")
            if build.usage.exit_code:
                remedy = "mend the build" if side == Side.HEAD else "choose a base that builds"
                message = f"`build` {build.exit_words} on {side}; {remedy}"
                raise JobFailedError(message, build.output.tail.read())
        self.stage.caches.note_built(side)
        return True
