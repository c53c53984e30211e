"""A private repository with the commits to compare, one of which may be the working tree.

It uses the objects of the user's repository as git alternates and writes nothing there, so its cost
does not grow with the history.
"""

import contextlib
import dataclasses
import shutil
from collections.abc import Mapping
from pathlib import Path

from benchctl.local.repository import LocalRepository
from benchfleet_shared.errors import InputError
from benchfleet_shared.git.command import OWN_IDENTITY, Git, GitError
from benchfleet_shared.git.submodules import Submodule, submodules_at
from benchfleet_shared.model.plan import SubmodulesPlan


class Snapshot:
    """A temporary bare repository from which the private fleet fetches both commits."""

    def __init__(
        self, source: LocalRepository, path: Path, credentials: Mapping[str, str] | None = None
    ) -> None:
        """`credentials` are variables with which git can fetch what the source lacks."""
        self.path = path
        self.git = Git(path, {**OWN_IDENTITY, **(credentials or {})})
        self._source = source
        object_format = source.git.text("rev-parse", "--show-object-format")
        Git(path.parent).run("init", "--quiet", "--bare", f"--object-format={object_format}", path)
        self._borrow_from(source.git)
        # For builds that take their version from `git describe`.
        tags = source.git.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        (path / "packed-refs").write_bytes(tags)

    def commit_working_tree(self) -> str:
        """Commits the working tree, without ignored files. Returns HEAD if nothing has changed."""
        if not self._source.has_working_tree:
            raise InputError(f"{self._source.root} has no working tree; name both commits")
        return self._commit_working_tree(self._source)

    def move_to(self, path: Path) -> None:
        self.path = Path(shutil.move(self.path, path))
        self.git = dataclasses.replace(self.git, directory=self.path)

    def include(self, commit: str, plan: SubmodulesPlan | None) -> None:
        """Make the commit and its submodules' commits fetchable from the snapshot."""
        origin = self._source.git.text_or_none("remote", "get-url", "origin") or str(
            self._source.root
        )
        modules = self._source.path_in_git_dir("modules")
        self._include(commit, origin, self._source.root, modules, plan)

    def include_between(self, base: str, head: str, plan: SubmodulesPlan | None) -> None:
        """As `include`, for each commit that `head` has and `base` lacks. Most need nothing."""
        git = self._source.git
        is_partial = git.ask("config", "--get-regexp", r"^remote\..*\.promisor$")
        if is_partial or any(git.text("ls-tree", each, ".gitmodules") for each in (base, head)):
            for commit in git.text("rev-list", head, f"^{base}", "--").split():
                with contextlib.suppress(InputError):  # A bisection then skips the commit.
                    self.include(commit, plan)

    def _include(
        self, commit: str, url: str, directory: Path, modules: Path, plan: SubmodulesPlan | None
    ) -> None:
        self.git.run("update-ref", f"refs/heads/snapshot/{commit}", commit)
        self._fetch_missing_objects(commit, url)
        for submodule in submodules_at(self.git, commit, url, plan):
            checkout, store = directory / submodule.path, modules / submodule.name
            for place in (checkout / ".git", store):
                if place.exists() and not self.git.commit(submodule.commit):
                    self._borrow_from(Git(self.path, {"GIT_DIR": str(place)}))
            if not self.git.commit(submodule.commit):
                self._fetch_submodule(submodule)
            inner = plan and plan.within(submodule.path)
            self._include(submodule.commit, submodule.url, checkout, store / "modules", inner)

    def _fetch_missing_objects(self, commit: str, url: str) -> None:
        """Fetches the commit's files that a partial clone has not downloaded."""
        if missing := "".join(f"{e}\n" for e in self.git.missing_objects("--no-walk", commit)):
            fetch = [
                "-c",
                "fetch.negotiationAlgorithm=noop",
                "fetch",
                "--progress",
                "--no-tags",
                "--stdin",
            ]
            try:
                self.git.transfer(url, *fetch, "--", url, stdin=missing.encode())
            except GitError as error:
                raise InputError(
                    f"this partial clone lacks files of {commit[:10]}, and {url} did not send "
                    f"them: {error}; check that commit out once"
                ) from error

    def _fetch_submodule(self, submodule: Submodule) -> None:
        url = submodule.url
        try:
            self.git.transfer(url, "fetch", "--progress", "--no-tags", "--", url, submodule.commit)
        except GitError as error:
            raise InputError(
                f"cannot fetch submodule {submodule.path} at {submodule.commit[:10]}: {error}; "
                "run `git submodule update --init --recursive`, or if the benchmarks do not need "
                "it, leave it out with `submodules` in the suite"
            ) from error

    def _borrow_from(self, git: Git) -> None:
        common = git.directory / git.text("rev-parse", "--git-common-dir")
        with (self.path / "objects/info/alternates").open("a") as alternates:
            alternates.write(f"{(common / 'objects').resolve()}\n")
        if (common / "shallow").exists():
            with (self.path / "shallow").open("a") as shallow:
                shallow.write((common / "shallow").read_text())

    def _commit_working_tree(self, repository: LocalRepository) -> str:
        head = repository.resolve("HEAD")
        index = self.path / f"index-{head}"
        if repository.path_in_git_dir("index").exists():
            shutil.copy2(repository.path_in_git_dir("index"), index)
        # The user's settings and ignore rules, but our index and our objects.
        private = {"GIT_INDEX_FILE": str(index), "GIT_OBJECT_DIRECTORY": str(self.path / "objects")}
        git = dataclasses.replace(repository.git, env={**repository.git.env, **private})
        whole_index = ("-c", "core.splitIndex=false")
        try:
            git.run(*whole_index, "add", "--all")
        except GitError as error:
            raise InputError(
                f"cannot copy the working tree: {error}; add that file to .gitignore"
            ) from error
        for entry in git.records("ls-files", "--stage", "-z"):
            details, _, path = entry.partition("\t")
            if details.startswith("160000") and (repository.root / path / ".git").exists():
                inner = LocalRepository(repository.root / path, "", has_working_tree=True)
                self._borrow_from(inner.git)
                gitlink = f"160000,{self._commit_working_tree(inner)},{path}"
                git.run(*whole_index, "update-index", "--cacheinfo", gitlink)
        tree = git.text(*whole_index, "write-tree")
        index.unlink()
        if tree == self.git.text("rev-parse", f"{head}^{{tree}}"):
            return head
        return self.git.text("commit-tree", "--no-gpg-sign", "-p", head, "-m", "Working tree", tree)
