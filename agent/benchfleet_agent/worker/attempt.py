"""One attempt, from checkout to outcome."""

import contextlib
import os
from collections.abc import Iterator

from benchfleet_agent.errors import (
    AttemptError,
    BadInputError,
    InterruptedAttemptError,
    JobFailedError,
)
from benchfleet_agent.executors.launcher import reap
from benchfleet_agent.processes import stop_descendants
from benchfleet_agent.worker.collect import Collect
from benchfleet_agent.worker.comparison import Comparing
from benchfleet_agent.worker.gpus.allocation import GpuAllocation, allocate_gpus
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_agent.worker.workspace.artifacts import Artifacts
from benchfleet_agent.worker.workspace.workspace import Workspace
from benchfleet_agent.worker_request import WorkerRequest
from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.host.files import remove_tree
from benchfleet_shared.model.features import Feature
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.rpc.convert import from_message
from benchfleet_shared.v1 import agent_pb2, jobs_pb2


class Attempt:
    def __init__(self, order: WorkerRequest, reporter: Reporter) -> None:
        self._order = order
        self._plan = from_message(order.assignment.plan, Plan)
        self._reporter = reporter
        self._workspace = Workspace(self._plan, order, reporter)
        self._artifacts = Artifacts(reporter)
        self._outcome = agent_pb2.Outcome(
            ending=agent_pb2.ENDING_MEASURED, executor=order.assignment.executor
        )

    def run(self) -> agent_pb2.Outcome:
        """When this returns, the job has no process, container or file left."""
        workspace, outcome = self._workspace, self._outcome
        try:
            self._work()
        except AttemptError as error:
            self._end(error)
        except (OSError, BenchfleetError) as error:
            self._end(InterruptedAttemptError(f"the agent could not go on: {error}"))
        outcome.image = workspace.images.ids.get(workspace.checkouts[Side.HEAD].dirs, "")
        workspace.images.prune()
        if reap():
            stop_descendants(os.getpid())
            reap()
        if outcome.ending != agent_pb2.ENDING_INTERRUPTED:
            if self._plan.artifacts:
                self._reporter.start_step(jobs_pb2.STEP_ARTIFACTS, None, "Keeping artifacts")
                self._artifacts.keep_matches(self._plan.artifacts, [*workspace.checkouts.values()])
            workspace.caches.save()
        remove_tree(self._order.data_dir.workspace)
        cut = self._reporter.log.close()
        outcome.caveats.extend([*self._reporter.caveats, *([cut] if cut else [])])
        return outcome

    def _work(self) -> None:
        workspace, assignment = self._workspace, self._order.assignment
        if unknown := sorted(set(self._plan.required_features) - set(Feature)):
            raise InterruptedAttemptError(
                f"this agent lacks {unknown[0]}; upgrade benchfleet there"
            )
        for name in sorted({*self._plan.secrets} - {*assignment.secrets}):
            raise JobFailedError(
                f"the secret {name} is not set, or the coordinator has another --secrets-key than "
                "it was set with; see `benchctl secrets`"
            )
        collect = None
        # First, so that its launcher starts up while we check out.
        with self._gpus() as gpus, workspace.start_executor(gpus):
            for side in workspace.checkouts:
                workspace.check_out(side)
            if self._plan.collect:
                collect = Collect(self._plan, workspace, self._reporter)
                collect.run()
            else:
                Comparing(self._plan, workspace, self._reporter, assignment.seed, gpus).run(
                    self._outcome
                )
        if collect:
            self._outcome.published_commit = collect.keep_changes(self._artifacts)

    @contextlib.contextmanager
    def _gpus(self) -> Iterator[GpuAllocation | None]:
        if self._plan.gpus is None:
            yield None
            return
        with allocate_gpus(
            self._plan.gpus, self._plan.schedule.gpu_wait_seconds, self._reporter
        ) as gpus:
            self._outcome.gpus.extend(gpus.gpus)
            yield gpus

    def _end(self, error: AttemptError) -> None:
        self._outcome.ending = error.ending
        self._outcome.failure.CopyFrom(self._reporter.failure(str(error), error.output))
        self._outcome.failure.bad_input = isinstance(error, BadInputError)
