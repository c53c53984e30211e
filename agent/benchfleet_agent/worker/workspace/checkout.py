"""Checks a commit out of the agent's mirrors, with its submodules."""

import dataclasses
import shutil
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from benchfleet_agent.errors import InterruptedAttemptError, JobFailedError
from benchfleet_shared.git.command import Git, GitError
from benchfleet_shared.git.mirror import Mirror
from benchfleet_shared.git.submodules import Submodule, submodules_at
from benchfleet_shared.host.files import remove_tree
from benchfleet_shared.model.plan import SubmodulesPlan

_SHA256_DIGITS = 64


def check_out(
    mirror: Mirror,
    commit: str,
    directory: Path,
    mirrors: Git,
    find: Callable[[Submodule, str], Mirror],
    wanted: SubmodulesPlan | None,
    missing_mark: str,
    url: str | None = None,
) -> set[Path]:
    """Check out a commit, and return the mirrors that hold its git objects.

    `find` is given a submodule and its parent's URL, and returns a mirror that has its commit.
    A command's git creates the file `missing_mark` if it lacks a file.
    """
    url = url or mirror.url
    used = {mirror.path}
    git = dataclasses.replace(mirrors, directory=directory)
    try:
        _borrow(mirror, commit, directory / ".git", url)
        # Unlike `checkout`, this fails if it cannot read a file's content.
        git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
    except GitError as error:
        message = f"cannot check out {commit[:10]} of {url}: {error}"
        # fsck accepts a partial mirror that has lost files, since its remote has them.
        if mirror.is_sound() and not mirror.git.missing_objects("--no-walk", commit):
            raise JobFailedError(message) from error
        remove_tree(mirror.path)  # The next attempt clones it again.
        remedy = "if the repository is itself a partial clone, use a full one"
        raise InterruptedAttemptError(f"{message}; {remedy}") from error
    if mirror.is_partial:
        # Not sooner, or damage that the checkout meets would be taken for a command's need.
        with (directory / ".git/config").open("a") as config:
            config.write(_marking_remote(missing_mark))
    has_submodules = (directory / ".gitmodules").exists()
    for submodule in submodules_at(git, commit, url, wanted) if has_submodules else ():
        # A snapshot of a working tree carries its submodules' commits with it.
        is_carried = not mirror.is_partial and mirror.git.commit(submodule.commit)
        source = mirror if is_carried else find(submodule, url)
        folder = directory / submodule.path
        inner = wanted and wanted.within(submodule.path)
        used |= check_out(
            source, submodule.commit, folder, mirrors, find, inner, missing_mark, submodule.url
        )
    return used


def _borrow(mirror: Mirror, commit: str, git_dir: Path, url: str) -> None:
    """Write a clone that uses the mirror's objects, and so costs no more than its files.

    `git clone --shared` takes several times as long, and copies a shallow mirror's objects.
    """
    for folder in (
        "objects/info",
        "objects/pack",
        "refs/heads",
        "refs/tags",
        "refs/remotes/origin",
    ):
        (git_dir / folder).mkdir(parents=True)
    (git_dir / "objects/info/alternates").write_text(f"{mirror.path / 'objects'}\n")
    (git_dir / "HEAD").write_text(f"{commit}\n")
    (git_dir / "config").write_text(_config(url, len(commit) == _SHA256_DIGITS))
    if (mirror.path / "shallow").exists():
        shutil.copyfile(mirror.path / "shallow", git_dir / "shallow")
    refs = []
    for line in _list_refs(mirror.path, mirror.changed_at).splitlines(keepends=True):
        remote = line[1:].replace(b" refs/heads/", b" refs/remotes/origin/")
        refs.append(remote)
        if line.startswith(b"*"):
            refs.append(line[1:])
            (git_dir / "refs/remotes/origin/HEAD").write_bytes(b"ref: " + remote.partition(b" ")[2])
    (git_dir / "packed-refs").write_bytes(b"".join(refs))


@lru_cache(maxsize=1)
def _list_refs(mirror: Path, _changed_at: int | None) -> bytes:
    """A mirror's branches and tags. They are the same for both sides, and until the next fetch."""
    listing = "for-each-ref", "--format=%(HEAD)%(objectname) %(refname)", "refs/heads", "refs/tags"
    return Git(mirror, {"GIT_DIR": str(mirror)}).run(*listing)


def _config(url: str, is_sha256: bool) -> str:
    lines = ["[core]", f"repositoryformatversion = {int(is_sha256)}"]
    lines += ["[extensions]", "objectformat = sha256"] if is_sha256 else []
    lines += [
        '[remote "origin"]',
        f"url = {_quoted(url)}",
        "fetch = +refs/heads/*:refs/remotes/origin/*",
    ]
    return "".join(f"{line}\n" for line in lines)


def _marking_remote(missing_mark: str) -> str:
    """The settings of the remote that git asks for a file that it lacks.

    It has no files: asking it runs `> URL` in a shell. So the failure is noticed even if a script
    hides it. Origin is never asked, since that wait would have no limit, and might be timed.
    """
    lines = ['[remote "unavailable"]', "promisor = true", "skipDefaultUpdate = true"]
    lines += [f"url = {_quoted(missing_mark)}", "uploadpack = >"]
    lines += ['[protocol "file"]', "allow = always"]  # By default, not under `git submodule`.
    return "".join(f"{line}\n" for line in lines)


def _quoted(value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
