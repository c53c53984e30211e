"""Copies the working tree to a scratch folder, so that the project's tools leave no trace."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from benchctl.local.repository import LocalRepository
from benchfleet_shared.git.command import Git, GitError
from benchfleet_shared.git.submodules import submodules_at
from benchfleet_shared.harnesses import hooks
from benchfleet_shared.harnesses.project import Project, own_files

_FETCH_SECONDS = 300
_UPDATE_SUBMODULE = "submodule", "update", "--progress", "--init", "--recursive", "--"


def copy_project(
    repository: LocalRepository, folder: Path, *, may_install: bool, progress: Callable[[str], None]
) -> tuple[Project, list[str] | None]:
    """Copies the project into `folder`.

    Also returns the submodules that the copy has, or None if it has them all.
    """
    root = folder / "project"
    origin = repository.git.text_or_none("remote", "get-url", "origin")
    # A clone, for builds that take their version from `git describe`.
    Git(folder).run("clone", "--quiet", "--shared", "--no-checkout", "--", repository.root, root)
    git = Git(root, timeout_seconds=_FETCH_SECONDS)
    git.run("config", "remote.origin.url", origin or repository.root)
    git.text_or_none("read-tree", "HEAD")
    paths = _copy_files(repository.root, root)

    present, missing = [], []
    head = git.commit("HEAD")
    for submodule in submodules_at(git, head, origin or str(repository.root)) if head else ():
        if not (repository.root / submodule.path / ".git").exists():
            progress(f"Fetching the submodule {submodule.path}")
            try:
                git.transfer(submodule.url, *_UPDATE_SUBMODULE, submodule.path)
            except GitError as error:
                progress(f"Continuing without {submodule.path}: {error}")
                missing.append(submodule.path)
                continue
        present.append(submodule.path)
    hooks.install(folder / "hooks")
    project = Project(
        root, own_files(paths), folder, str(folder / "hooks"), missing, may_install, progress
    )
    return project, present if missing else None


def _copy_files(source: Path, target: Path) -> list[str]:
    """Copies the files that git does not ignore. Returns the paths of those outside submodules."""
    listing = "ls-files", "-z", "--cached", "--others", "--exclude-standard"
    paths = []
    for path in dict.fromkeys(Git(source).records(*listing)):
        original, copy = source / path, target / path
        copy.parent.mkdir(parents=True, exist_ok=True)
        if original.is_dir() and not original.is_symlink():
            copy.mkdir(exist_ok=True)
            if (original / ".git").exists():
                _copy_files(original, copy)
        elif os.path.lexists(original):
            shutil.copy(original, copy, follow_symlinks=False)
            paths.append(path)
    return paths
