"""An example as a team's repository on the fake GitHub."""

import os
import shutil
import sys
from pathlib import Path

from benchfleet_shared.reports import run_json
from benchfleet_shared.v1 import jobs_pb2
from tests.support.bridge import NAME, Bridged

EXAMPLES = Path(__file__).parents[2] / "examples"


class Project(Bridged):
    def __init__(self, example, folder, **settings):
        super().__init__(folder, **settings)
        self.github.allow_pushes()
        litter = shutil.ignore_patterns("__pycache__", "build", ".venv", "*results")
        shutil.copytree(EXAMPLES / example, self.repo.path, ignore=litter, dirs_exist_ok=True)
        self._tools = folder / "tools"
        self._tools.mkdir()
        # An agent keeps its own venv from its jobs, and the machine's python3 may be too old.
        (self._tools / "python3").symlink_to(Path(sys.executable).resolve())

    def add_tool(self, name, script):
        (self._tools / name).write_text(f"#!/bin/sh\n{script}\n")
        (self._tools / name).chmod(0o755)

    def start_agent(self, name, *options, env=None):
        path = {"PATH": f"{self._tools}{os.pathsep}{os.environ['PATH']}"}
        return self.fleet.start_agent(name, "--share-machine", *options, env=path | (env or {}))

    def register(self):
        """Commits what is there to `main`, which starts no run. Returns the commit."""
        sha = self.repo.commit()
        self.remote.push("main", sha)
        self.fleet.client.add_repository(NAME, self.remote.clone_url)
        return sha

    def edited(self, path, old, new):
        """A change for `Repo.commit`."""
        text = (self.repo.path / path).read_text()
        assert old in text
        return {path: text.replace(old, new)}

    def by_hand(self, head="main", **inputs):
        return self.fleet.submit(NAME, head=head, inputs=inputs)

    def shown(self, run_id):
        """As `runs show --json` prints it, without the cost of starting benchctl."""
        return run_json.run(self.fleet.wait(run_id))

    def plans(self, run_id):
        """What the run's agents are told."""
        rows = self.fleet.sql("SELECT plan FROM jobs WHERE run_id = :id", id=run_id)
        return [jobs_pb2.Plan.FromString(plan) for (plan,) in rows]

    def on_github(self, *arguments):
        """Asks git about the repository as GitHub has it."""
        return self.repo.git(f"--git-dir={self.remote.git.path}", *arguments)

    def files_on(self, branch):
        return set(self.on_github("ls-tree", "-r", "--name-only", branch).split("\n"))
