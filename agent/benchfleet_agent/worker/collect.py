"""Runs a suite's `collect` command, which merges the cells' results into files to publish."""

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_agent.worker.workspace.artifacts import ArtifactWriter
from benchfleet_agent.worker.workspace.published import PublishedCheckout
from benchfleet_agent.worker.workspace.workspace import Workspace
from benchfleet_shared.model.limits import CELLS_ARTIFACTS, CELLS_RESULTS, PUBLISHED
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.v1 import jobs_pb2


class CollectJob:
    """The job that runs `collect`, with the publishing branch checked out in $BENCH_PUBLISHED."""

    def __init__(self, plan: Plan, workspace: Workspace, reporter: Reporter) -> None:
        assert plan.collect
        self._plan = plan
        self._workspace = workspace
        self._reporter = reporter
        self._dirs = workspace.checkouts[Side.HEAD].dirs
        self._folder = self._dirs.scratch / PUBLISHED
        (self._dirs.inputs / CELLS_ARTIFACTS).mkdir(exist_ok=True)
        self._published = PublishedCheckout(
            workspace.mirror, plan.collect.branch, self._folder, self._dirs.root / "index"
        )

    def run(self) -> None:
        dirs = self._dirs
        self._workspace.prepare_side(Side.HEAD)
        self._reporter.start_step(jobs_pb2.STEP_COLLECT, None, "Collecting")
        result = self._workspace.run(
            Side.HEAD,
            self._plan.run,
            BENCH_RESULTS=dirs.job_path(dirs.inputs / CELLS_RESULTS),
            BENCH_ARTIFACTS=dirs.job_path(dirs.inputs / CELLS_ARTIFACTS),
            BENCH_PUBLISHED=dirs.job_path(self._folder),
        )
        if result.usage.exit_code:
            message = f"`collect` {result.exit_description}; fix the command"
            raise JobFailedError(message, result.output.tail.read())

    def keep_changes(self, artifacts: ArtifactWriter) -> str:
        """Keep the changed files as artifacts. Returns the branch's commit that they apply to."""
        if not (self._folder.is_dir() and self._dirs.contains(self._folder)):
            raise JobFailedError("`collect` removed $BENCH_PUBLISHED; change only what is in it")
        for name in self._published.changed_paths():
            if (self._folder / name).is_file():
                if not artifacts.keep(self._dirs, self._folder / name, f"{PUBLISHED}/{name}"):
                    raise JobFailedError(f"{name} cannot be kept for publishing; see the log")
            elif name.endswith("/"):
                self._reporter.caveat(f"{name} is not published, since it has a .git; remove that.")
            else:
                self._reporter.caveat("`collect` can add and change files; it removes none.")
        return self._published.commit or ""
