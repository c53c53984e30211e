"""The disposable copies of repositories that the coordinator and the agents keep."""

import contextlib
import dataclasses
import re
import shutil

from benchfleet_shared.git.command import ARRIVING_PACKS, Git, GitError, SilentHostError
from benchfleet_shared.model.digests import short_digest

WITHOUT_FILES = "blob:none"
"""git's filter for a partial clone that has every commit and tree, and no file's content."""
_FETCH = ["fetch", "--progress", "--no-recurse-submodules", "--no-auto-maintenance"]
_MAX_PACKS = 50
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "file"}  # Older git lacks the first.


class Mirror:
    """A bare copy of a repository's branches and tags. Deleting it loses nothing."""

    def __init__(self, url: str, mirrors: Git) -> None:
        """`mirrors` runs git in the folder that holds all mirrors."""
        self.url = url
        self._mirrors = mirrors
        self.path = mirrors.directory / f"{short_digest(url.encode())}.git"
        # Without GIT_DIR, git would treat a damaged mirror as a folder of an enclosing repository.
        env = {**mirrors.env, "GIT_DIR": str(self.path)}
        self._online = dataclasses.replace(mirrors, directory=self.path, env=env)
        # Offline, or a partial mirror would fetch what it lacks with no limit on the wait.
        self.git = dataclasses.replace(self._online, env=env | _OFFLINE)

    def exists(self) -> bool:
        return self.path.is_dir()

    @property
    def changed_at(self) -> int | None:
        """The time of its folder, which an agent sets after each fetch. None if it is missing."""
        with contextlib.suppress(FileNotFoundError):
            return self.path.stat().st_mtime_ns
        return None

    @property
    def is_partial(self) -> bool:
        """Whether it holds only the files that `fetch_objects` was asked for."""
        return any(name.endswith(".promisor") for name in self._pack_files())

    def is_sound(self) -> bool:
        """Whether git finds no damage. This reads every object, so ask only after a failure."""
        return self.git.text_or_none("fsck", "--no-dangling", "--no-progress") is not None

    def update(self, *, partial: bool = False) -> None:
        """Fetch all branches and tags, cloning if the mirror is missing or damaged.

        With `partial`, a clone leaves out the files' contents, if the host is able to.
        """
        if self.exists():
            try:
                self.fetch("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
                return
            except SilentHostError:
                raise
            except GitError:
                # The mirror may be damaged, by stale lock files or a full disk, so clone it again.
                # If instead the host is down, the clone fails too and the mirror stays.
                pass
        self.clone(partial=partial)

    def clone(self, *, partial: bool = False) -> None:
        """Replace the mirror by a new one. If that fails, the old one stays."""
        self._mirrors.directory.mkdir(parents=True, exist_ok=True)
        fresh = self.path.with_suffix(".new")
        shutil.rmtree(fresh, ignore_errors=True)
        options = ["--progress", "--bare", "--template=", "--origin=origin"]
        options += [f"--filter={WITHOUT_FILES}"] if partial else []
        self._mirrors.transfer(self.url, "clone", *options, "--", self.url, fresh)
        shutil.rmtree(self.path, ignore_errors=True)
        fresh.rename(self.path)

    def fetch(self, *refspecs: str) -> None:
        # A partial mirror's filter belongs to its remote, and not to the URL.
        source = "origin" if self.is_partial else self.url
        options = ["--prune", "--update-shallow", "--no-write-fetch-head"]
        self._fetch(*_FETCH, *options, "--", source, *refspecs)
        self._merge_packs()

    def fetch_objects(self, ids: list[str]) -> None:
        """Fetch files' contents into a partial mirror, in one request."""
        options = ["--no-tags", "--no-write-fetch-head", f"--filter={WITHOUT_FILES}", "--stdin"]
        # Were we to name the commits that we have, the host would take their files to be here.
        command = ["-c", "fetch.negotiationAlgorithm=noop", *_FETCH, *options, "origin"]
        self._fetch(*command, stdin="".join(f"{e}\n" for e in ids).encode())

    def update_head(self) -> None:
        """Follow a change of the default branch, which a fetch does not."""
        listing = self._online.transfer(self.url, "ls-remote", "--symref", "--", self.url, "HEAD")
        if match := re.match(r"ref: (refs/heads/\S+)\tHEAD", listing.decode(errors="replace")):
            self.git.run("symbolic-ref", "HEAD", match[1])

    def _fetch(self, *arguments: str, stdin: bytes = b"") -> None:
        try:
            self._online.transfer(self.url, *arguments, stdin=stdin)
        except Exception:
            for unfinished in self.path.glob(ARRIVING_PACKS):
                unfinished.unlink(missing_ok=True)
            raise

    def _pack_files(self) -> list[str]:
        with contextlib.suppress(OSError):
            return [each.name for each in (self.path / "objects/pack").iterdir()]
        return []

    def _merge_packs(self) -> None:
        """Each fetch adds a pack, and many packs slow every command down."""
        if sum(name.endswith(".pack") for name in self._pack_files()) > _MAX_PACKS:
            # Unreachable objects stay, since a queued job may name a commit that is on no branch.
            self.git.text_or_none("repack", "-a", "-d", "--keep-unreachable", "--quiet")
