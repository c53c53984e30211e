"""Runs a suite's `collect`, with the cells' results and the publishing branch's content at hand."""

import dataclasses

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.worker.reporting.reporter import Journal
from benchfleet_agent.worker.workspace.artifacts import Artifacts
from benchfleet_agent.worker.workspace.workspace import Stage
from benchfleet_shared.model.limits import CELLS_ARTIFACTS, CELLS_RESULTS, PUBLISHED
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.v1 import jobs_pb2


class Collect:
    def __init__(self, plan: Plan, stage: Stage, journal: Journal) -> None:
        assert plan.collect
        self._script = plan.run
        self._stage = stage
        self._journal = journal
        self._room = stage.checkouts[Side.HEAD].room
        self._folder = self._room.scratch / PUBLISHED
        self._folder.mkdir()
        (self._room.given / CELLS_ARTIFACTS).mkdir(exist_ok=True)
        # The index is ours, out of the command's reach; by it git later tells what has changed.
        mirror, branch = stage.mirror.git, plan.collect.branch
        env = {"GIT_WORK_TREE": str(self._folder), "GIT_INDEX_FILE": str(self._room.root / "index")}
        self._git = dataclasses.replace(mirror, directory=self._folder, env={**mirror.env, **env})
        self._commit = branch and mirror.commit(f"refs/heads/{branch}")
        if self._commit:
            self._git.run("read-tree", "--reset", "-u", self._commit)

    def run(self) -> None:
        room = self._room
        self._stage.furnish(Side.HEAD)
        self._journal.enter(jobs_pb2.STEP_COLLECT, None, "Collecting")
        finished = self._stage.run(
            Side.HEAD,
            self._script,
            BENCH_RESULTS=room.seen(room.given / CELLS_RESULTS),
            BENCH_ARTIFACTS=room.seen(room.given / CELLS_ARTIFACTS),
            BENCH_PUBLISHED=room.seen(self._folder),
        )
        if finished.usage.exit_code:
            message = f"`collect` {finished.exit_words}; mend the command"
            raise JobFailedError(message, finished.output.tail.read())

    def keep_changes(self, artifacts: Artifacts) -> str:
        """Returns the commit that they were made to."""
        if not (self._folder.is_dir() and self._room.holds(self._folder)):
            raise JobFailedError("`collect` removed $BENCH_PUBLISHED; change only what is in it")
        for name in self._git.records("ls-files", "-z", "--modified", "--others"):
            if (self._folder / name).is_file():
                if not artifacts.keep(self._room, self._folder / name, f"{PUBLISHED}/{name}"):
                    raise JobFailedError(f"{name} cannot be kept for publishing; see the log")
            else:
                self._journal.caveat("`collect` can add and change files; it removes none.")
        return self._commit or ""
