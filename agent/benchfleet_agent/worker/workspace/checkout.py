"""Checks a commit out of the agent's mirrors, with its submodules."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from benchfleet_agent.errors import JobFailedError
from benchfleet_shared.git.command import Git, GitError, Mirror
from benchfleet_shared.git.submodules import Submodule, submodules_at
from benchfleet_shared.model.plan import SubmodulesPlan


def check_out(
    mirror: Mirror,
    commit: str,
    directory: Path,
    mirrors: Git,
    find: Callable[[Submodule, str], Mirror],
    wanted: SubmodulesPlan | None,
    url: str | None = None,
) -> set[Path]:
    """Check out a commit, and return the mirrors that hold its git objects.

    `find` is given a submodule and its parent's URL, and returns a mirror that has its commit.
    """
    url = url or mirror.url
    used = {mirror.path}
    git = dataclasses.replace(mirrors, directory=directory)
    try:
        # Shared: the checkout borrows the mirror's objects, and so costs no more than its files.
        options = ["--quiet", "--shared", "--no-checkout", "--template="]
        mirrors.run("clone", *options, "--", mirror.path, directory)
        git.run("config", "remote.origin.url", url)
        if (mirror.path / "shallow").exists():
            # git cannot share a shallow mirror, and copies only what its branches hold.
            git.run("fetch", "--quiet", "--update-shallow", "--", mirror.path, commit)
        git.run("checkout", "--quiet", "--detach", commit)
        # git succeeds even when it could not read a file's content, as in a partial clone.
        if missing := git.records("ls-files", "--deleted", "-z"):
            raise GitError(f"the repository lacks the content of {missing[0]}; use a full clone")
    except GitError as error:
        raise JobFailedError(f"cannot check out {commit[:10]} of {url}: {error}") from error
    has_submodules = (directory / ".gitmodules").exists()
    for submodule in submodules_at(git, commit, url, wanted) if has_submodules else ():
        # A snapshot of a working tree carries its submodules' commits with it.
        source = mirror if mirror.git.commit(submodule.commit) else find(submodule, url)
        folder = directory / submodule.path
        inner = wanted and wanted.within(submodule.path)
        used |= check_out(source, submodule.commit, folder, mirrors, find, inner, submodule.url)
    return used
