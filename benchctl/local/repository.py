"""The user's git repository, which benchctl only reads."""

from dataclasses import dataclass
from pathlib import Path

from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.git.command import Git, GitError
from benchfleet_shared.text.suggest import did_you_mean

_DEFAULT_BRANCHES = ("main", "master", "trunk")
_REMOTES = ("upstream", "origin")


@dataclass(frozen=True)
class LocalRepository:
    """A git repository on this machine, and the folder in it where benchctl was started."""

    root: Path
    subfolder: str
    """The starting folder, relative to `root`. Empty at the root itself."""
    has_working_tree: bool

    @classmethod
    def containing(cls, path: Path) -> "LocalRepository":
        try:
            if Git(path).text("rev-parse", "--is-bare-repository") == "true":
                return cls(path.resolve(), "", has_working_tree=False)
            root = Path(Git(path).text("rev-parse", "--show-toplevel"))
        except GitError as error:
            raise InputError(
                f"cannot use {path.resolve()}: {error}; run this in a repository, or pass --repo"
            ) from error
        return cls(root, Git(path).text("rev-parse", "--show-prefix"), True)

    @property
    def git(self) -> Git:
        # Without optional locks, not even `status` refreshes the index.
        return Git(self.root, {"GIT_OPTIONAL_LOCKS": "0"})

    def path_in_git_dir(self, name: str) -> Path:
        return self.root / self.git.text("rev-parse", "--git-path", name)

    def resolve(self, ref: str) -> str:
        if sha := self.git.commit(ref):
            return sha
        if not self.git.commit("HEAD"):
            raise InputError(f"{self.root} has no commit yet; make one first")
        names = self.git.text("for-each-ref", "--format=%(refname:short)").split()
        meant = f"origin/{ref}" if f"origin/{ref}" in names else ref
        remedy = did_you_mean(meant, names, "check the spelling, or fetch it first")
        raise NotFoundError(f"no branch, tag or commit is named {ref!r}; {remedy}")

    def default_base(self, head: str, *, tip: bool) -> tuple[str, str]:
        """Returns the commit to compare `head` with if the user names none, and a label for it."""
        current = self.git.text_or_none("symbolic-ref", "--short", "HEAD")
        if current in _DEFAULT_BRANCHES:
            names = [f"{remote}/{current}" for remote in _REMOTES]
        else:
            remotes = [f"{r}/{name}" for r in _REMOTES for name in ("HEAD", *_DEFAULT_BRANCHES)]
            names = [*_DEFAULT_BRANCHES, *remotes]
        branches = [name for name in names if self.git.commit(name)]
        if not branches:
            return head, "HEAD"
        if tip:
            return self.resolve(branches[0]), branches[0]
        # Given several, git picks the nearest: a branch may be ahead of its remote, or behind.
        if base := self.git.ask("merge-base", head, *branches):
            return base, "merge base"
        raise InputError(
            f"HEAD shares no history with {branches[0]}; fetch more of it, or name a base"
        )
