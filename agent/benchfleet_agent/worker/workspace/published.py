"""The checkout of the publishing branch that `collect` edits."""

import dataclasses
import shutil
from pathlib import Path

from benchfleet_shared.git.mirror import Mirror


class PublishedCheckout:
    """A clone of the publishing branch with its history; an empty one if there is no branch yet.

    The command may do anything to the clone's `.git`, so the agent never reads it again. Changes
    are found with the mirror and `index`, which must be out of the command's reach.
    """

    def __init__(self, mirror: Mirror, branch: str | None, folder: Path, index: Path) -> None:
        folder.mkdir()
        self.commit = mirror.git.commit(f"refs/heads/{branch}") if branch else None
        env = {**mirror.git.env, "GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": str(index)}
        self._git = dataclasses.replace(mirror.git, directory=folder, env=env)
        git = dataclasses.replace(mirror.git, directory=folder, env={})
        if self.commit:
            # Shared: isolated commands see the mirror too, as head's checkout borrows from it.
            options = ["--quiet", "--shared", "--no-checkout", "--template=", "--single-branch"]
            git.run("clone", *options, f"--branch={branch}", "--", mirror.path, folder)
            git.run("config", "remote.origin.url", mirror.url)
            self._git.run("read-tree", "--reset", "-u", self.commit)
            shutil.copy2(index, folder / ".git/index")
        else:
            git.run("init", "--quiet", "--template=")
            if branch:
                git.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")

    def changed_paths(self) -> list[str]:
        """The paths that were added, changed or removed, whether or not they were committed.

        git lists nothing inside a `.git`. A nested repository is one path that ends in a slash.
        """
        return self._git.records("ls-files", "-z", "--modified", "--others")
