"""Runs one attempt, from checkout to outcome."""

import contextlib
import os

from benchfleet_agent.errors import (
    AttemptError,
    BadInputError,
    InterruptedAttemptError,
    JobFailedError,
    MissingFilesError,
)
from benchfleet_agent.executors.launcher import reap
from benchfleet_agent.executors.process import SpareLauncher
from benchfleet_agent.processes import stop_descendants
from benchfleet_agent.worker.collect import CollectJob
from benchfleet_agent.worker.comparison import ComparisonJob
from benchfleet_agent.worker.gpus.allocation import allocate_gpus
from benchfleet_agent.worker.measuring.rounds import RoundLoop
from benchfleet_agent.worker.profiling.explainer import Explainer
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_agent.worker.workspace.artifacts import ArtifactWriter
from benchfleet_agent.worker.workspace.workspace import Workspace
from benchfleet_agent.worker_request import WorkerRequest
from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.host.files import remove_tree
from benchfleet_shared.model.features import Feature
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.rpc.convert import from_message
from benchfleet_shared.v1 import agent_pb2, jobs_pb2


def run_attempt(
    request: WorkerRequest, reporter: Reporter, spare: SpareLauncher
) -> agent_pb2.Outcome:
    """Run the job and clean up. No container or file is left, and no process but `spare`."""
    return _Attempt(request, reporter, spare).run()


class _Attempt:
    def __init__(self, request: WorkerRequest, reporter: Reporter, spare: SpareLauncher) -> None:
        self._request = request
        self._spare = spare
        self._plan = from_message(request.assignment.plan, Plan)
        self._reporter = reporter
        self._workspace = Workspace(self._plan, request, reporter)
        self._artifacts = ArtifactWriter(reporter)
        self._artifacts_to_keep = self._plan.artifacts
        self._outcome = agent_pb2.Outcome(
            ending=agent_pb2.ENDING_MEASURED, executor=request.assignment.executor
        )

    def run(self) -> agent_pb2.Outcome:
        try:
            self._check_requirements()
            try:
                self._run_job()
            except JobFailedError as error:
                self._fail(error)
            self._workspace.raise_if_files_were_missing(self._outcome.failure.output)
        except AttemptError as error:
            self._fail(error)
        except (OSError, BenchfleetError) as error:
            self._fail(InterruptedAttemptError(f"the agent could not go on: {error}"))
        self._clean_up()
        self._outcome.caveats.extend(self._reporter.caveats)
        if log_was_cut := self._reporter.log.close():
            self._outcome.caveats.append(log_was_cut)
        return self._outcome

    def _check_requirements(self) -> None:
        if unknown := set(self._plan.required_features) - set(Feature):
            raise InterruptedAttemptError(
                f"this agent lacks {min(unknown)}; upgrade benchfleet there"
            )
        if missing := set(self._plan.secrets) - set(self._request.assignment.secrets):
            raise JobFailedError(
                f"the secret {min(missing)} is not set, or it was set while the coordinator had a "
                "different --secrets-key; see `benchctl secrets`"
            )

    def _run_job(self) -> None:
        plan, workspace, reporter = self._plan, self._workspace, self._reporter
        collect = None
        with contextlib.ExitStack() as stack:
            gpus = None
            if plan.gpus:
                wait_seconds = plan.schedule.gpu_wait_seconds
                gpus = stack.enter_context(allocate_gpus(plan.gpus, wait_seconds, reporter))
                self._outcome.gpus.extend(gpus.gpus)
            # Before the checkouts, so that the executor's launcher starts up meanwhile.
            stack.enter_context(workspace.start_executor(gpus, self._spare))
            for side in workspace.checkouts:
                workspace.check_out(side)
            if plan.collect:
                collect = CollectJob(plan, workspace, reporter)
                collect.run()
            else:
                seed = self._request.assignment.seed
                self._explain(
                    ComparisonJob(plan, workspace, reporter, seed, gpus).run(self._outcome)
                )
        if collect:  # After the executor has stopped, and has handed the files back to our user.
            self._outcome.published_commit = collect.keep_changes(self._artifacts)

    def _explain(self, rounds: RoundLoop) -> None:
        if not self._plan.profile or self._outcome.ending != agent_pb2.ENDING_MEASURED:
            return
        if len(self._plan.sides) == len(Side) and (changes := rounds.experiment.likely_changes()):
            self._keep_artifacts()  # A profiled run may overwrite them.
            reporter, mirror = self._reporter, self._workspace.mirror.git
            try:
                explainer = Explainer(self._plan, rounds, mirror, reporter)
                self._outcome.explanations.extend(explainer.explain(changes, self._artifacts))
            except Exception as error:  # The rounds are done, and their verdicts must not be lost.
                if reporter.daemon.is_closed():
                    raise
                reporter.caveat(f"Profiling failed, which affects no verdict: {error}.")

    def _keep_artifacts(self) -> None:
        if self._artifacts_to_keep:
            self._reporter.start_step(jobs_pb2.STEP_ARTIFACTS, None, "Keeping artifacts")
            checkouts = list(self._workspace.checkouts.values())
            self._artifacts.keep_matches(self._artifacts_to_keep, checkouts)
            self._artifacts_to_keep = ()

    def _clean_up(self) -> None:
        workspace = self._workspace
        self._outcome.image = workspace.images.ids.get(workspace.checkouts[Side.HEAD].dirs, "")
        workspace.images.prune()
        if not self._spare.is_only_child():
            self._spare.close()
            if reap():
                stop_descendants(os.getpid())
                reap()
        if self._outcome.ending != agent_pb2.ENDING_INTERRUPTED:
            self._keep_artifacts()
            workspace.caches.save()
        remove_tree(self._request.data_dir.workspace)

    def _fail(self, error: AttemptError) -> None:
        self._outcome.ending = error.ending
        self._outcome.failure.CopyFrom(self._reporter.failure(str(error), error.output))
        self._outcome.needs_whole_history = isinstance(error, MissingFilesError)
        self._outcome.failure.bad_input = isinstance(error, BadInputError)
