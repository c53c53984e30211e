"""Builds the sides and measures them."""

from collections.abc import Collection
from dataclasses import dataclass

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.worker.command_runner import CommandResult
from benchfleet_agent.worker.gpus.allocation import GpuAllocation
from benchfleet_agent.worker.measuring.active_sides import ActiveSides, FromHeadFailedError
from benchfleet_agent.worker.measuring.named_tests import report_tests
from benchfleet_agent.worker.measuring.rounds import RoundLoop
from benchfleet_agent.worker.measuring.runner import BenchmarkRunner
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_agent.worker.workspace.benchmark_files import CommitDiff, copy_from_head
from benchfleet_agent.worker.workspace.workspace import Workspace
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.v1 import agent_pb2, jobs_pb2, samples_pb2, verdicts_pb2


@dataclass(frozen=True)
class ComparisonJob:
    """The job that compares base with head, or measures head alone."""

    plan: Plan
    workspace: Workspace
    reporter: Reporter
    seed: int
    gpus: GpuAllocation | None

    def run(self, outcome: agent_pb2.Outcome) -> RoundLoop:
        """Fill in the outcome, and return the loop that measured."""
        reporter = self.reporter
        diff = CommitDiff()
        if commit := self.plan.files_commit:
            self.workspace.replace_heads_files(commit, self.plan.from_head)
        if base := self.workspace.checkouts.get(Side.BASE):
            head = self.workspace.checkouts[Side.HEAD]
            from_head = self.plan.from_head
            diff = CommitDiff.between(head, base, from_head, self.workspace.mirror.git)
            copy_from_head(from_head, head, base)
        # Head first: if it fails, base's build would be wasted.
        if not self._build(Side.HEAD, from_head=()):
            raise JobFailedError("`supported-if` fails on head; fix it, or run another suite")
        caveats_so_far = len(reporter.caveats)
        try:
            return self._compare(diff, outcome)
        except FromHeadFailedError:
            del reporter.caveats[caveats_so_far:]
            reporter.caveat("Head's benchmark files do not work on base, which ran its own.")
            self.workspace.start_over(Side.BASE)
            return self._compare(CommitDiff(diff.added, diff.modified), outcome)

    def _compare(self, diff: CommitDiff, outcome: agent_pb2.Outcome) -> RoundLoop:
        active_sides = ActiveSides(self.workspace.checkouts, diff, self.reporter)
        try:
            if Side.BASE in active_sides.sides and not self._build(Side.BASE, diff.from_head):
                active_sides.base_is_unsupported()
        except JobFailedError as error:
            active_sides.base_failed(error)
        checkouts = list(self.workspace.checkouts.values())
        runner = BenchmarkRunner(
            self.plan, checkouts, self.workspace.commands, self.reporter, self.seed, self.gpus
        )
        rounds = RoundLoop(self.plan, active_sides, runner, self.reporter)
        reason = rounds.run()
        self.reporter.log.note(f"Finished measuring: {reason}")
        if self.plan.list_packages:
            outcome.packages = self.workspace.packages(Side.HEAD)
        outcome.stop_reason = enum_number(reason, verdicts_pb2.StopReason)
        outcome.run_failed = runner.head_failed
        outcome.former_names.update(runner.former_names)
        outcome.benchmarks_are_new = active_sides.benchmarks_are_new
        outcome.mode = enum_number(rounds.mode.name, jobs_pb2.Mode)
        outcome.interleaved_benchmarks.extend(rounds.interleaved_benchmarks)
        report_tests(rounds.tests, outcome, self.reporter)
        outcome.outputs.extend(
            jobs_pb2.RawOutput(side=enum_number(side, samples_pb2.Side), text=text)
            for side, text in sorted(runner.outputs.items())
            if text
        )
        if active_sides.failure:
            outcome.ending = agent_pb2.ENDING_FAILED
            outcome.failure.CopyFrom(active_sides.failure)
        elif Side.BASE in active_sides.sides and (
            caveat := diff.caveat(rounds.benchmarks.measured)
        ):
            self.reporter.caveat(caveat)
        return rounds

    def _build(self, side: Side, from_head: Collection[str]) -> bool:
        """Build a side, or restore its kept build. Returns whether it passes `supported-if`."""
        builds = self.workspace.builds
        checkout = self.workspace.checkouts[side]
        if not builds:
            return self._run_build(side)
        key = builds.key(checkout, from_head)
        if builds.restore(checkout, key):
            return True
        if supported := self._run_build(side):
            builds.keep(checkout, key)
        return supported

    def _run_build(self, side: Side) -> bool:
        def run(script: str, title: str) -> CommandResult:
            self.reporter.start_step(jobs_pb2.STEP_BUILD, side, f"{title} {side}")
            return self.workspace.run(side, script)

        self.workspace.prepare_side(side)
        check = self.plan.supported_if
        if check and run(check, "Checking `supported-if` on").usage.exit_code:
            return False
        if self.plan.build:
            build = run(self.plan.build, "Building")
            if build.usage.exit_code:
                remedy = "fix the build" if side == Side.HEAD else "choose a base that builds"
                message = f"`build` {build.exit_description} on {side}; {remedy}"
                raise JobFailedError(message, build.output.excerpt())
        self.workspace.caches.note_built(side)
        return True
