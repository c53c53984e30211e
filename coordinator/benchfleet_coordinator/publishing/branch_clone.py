"""A disposable clone of one remote branch, in which commits are made without a work tree."""

import contextlib
import dataclasses
import fcntl
import hashlib
import io
import shutil
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from benchfleet_shared.git.command import Git, GitError, SilentHostError

_BLOBS_AT_ONCE = 90


class TreeEntry(NamedTuple):
    """A file or folder in a git tree."""

    mode: str
    oid: str


class BranchClone:
    """A disposable bare repository that holds the tip of a remote branch."""

    def __init__(self, clones: Git, url: str, branch: str) -> None:
        self.branch = branch
        self._url = url
        self._path = clones.directory.absolute() / f"{_digest(url)}.publishing.git"
        # A digest, since `a` and `a/b` cannot both be refs, and one may follow the other.
        self._tip = f"refs/tips/{_digest(branch)}"
        # Without GIT_DIR, git would take a damaged clone for a folder of an enclosing repository.
        env = {**clones.env, "GIT_DIR": str(self._path)}
        self._git = dataclasses.replace(clones, directory=self._path, env=env)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the clone's lock, creating the clone if it is missing."""
        with self._path.with_suffix(".lock").open("w") as lock:
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    self._git.raise_if_cancelled()
                    time.sleep(0.02)
            if not self._path.is_dir():
                self.replace()
            yield

    def replace(self) -> None:
        """Start again with an empty repository."""
        shutil.rmtree(self._path, ignore_errors=True)
        self._path.unlink(missing_ok=True)
        self._path.mkdir()
        self._git.run("init", "--quiet", "--bare", "--template=", "--object-format=sha1")

    def fetch_tip(self, depth: int = 1) -> str | None:
        try:
            self._fetch(f"+refs/heads/{self.branch}:{self._tip}", depth)
        except GitError as error:
            if "couldn't find remote ref" in error.output:
                return None
            raise
        return self._git.text("rev-parse", "--verify", self._tip)

    def has_or_fetch(self, commit: str) -> bool:
        """Whether an earlier commit is here, or could be fetched."""
        if self._git.commit(commit):
            return True
        try:
            self._fetch(f"+{commit}:refs/earlier", depth=1)
        except SilentHostError:
            raise
        except GitError:
            # Some hosts give commits only by way of a branch. An outage raises here.
            self.fetch_tip(depth=100)
        return self._git.commit(commit) is not None

    def tree(self, commit: str | None) -> dict[str, TreeEntry]:
        listing = self._git.run("ls-tree", "-r", "-t", "-z", commit) if commit else b""
        entries = {}
        for record in listing.decode(errors="surrogateescape").split("\0")[:-1]:
            details, _, path = record.partition("\t")
            mode, _, oid = details.split()
            entries[path] = TreeEntry(mode, oid)
        return entries

    def blobs(self, oids: Sequence[str]) -> Iterator[bytes]:
        for start in range(0, len(oids), _BLOBS_AT_ONCE):
            request = "".join(f"{oid}\n" for oid in oids[start : start + _BLOBS_AT_ONCE]).encode()
            answer = io.BytesIO(self._git.run("cat-file", "--batch", stdin=request))
            while header := answer.readline().split():
                if header[-1] == b"missing":
                    raise GitError(f"the clone lacks the object {header[0].decode()}")
                yield answer.read(int(header[-1]) + 1)[:-1]

    def commit(
        self,
        parent: str | None,
        author: str,
        message: str,
        files: Mapping[str, bytes],
        modes: Mapping[str, str],
        removed: Collection[str],
    ) -> str:
        """Commit the files that `modes` names, with one `git fast-import`, and return the SHA."""

        def data(content: bytes) -> bytes:
            # Given by length, so that content is never read as commands.
            return b"data %d\n%b\n" % (len(content), content)

        stream = [
            f"commit refs/made\nmark :1\ncommitter {author} now\n".encode(),
            data(message.encode()),
            f"from {parent}\n".encode() if parent else b"",
        ]
        stream += [f"D {_quoted(path)}\n".encode() for path in removed]
        for path, mode in modes.items():
            stream += [f"M {mode} inline {_quoted(path)}\n".encode(), data(files[path])]
        stream.append(b"\nget-mark :1\n")
        # --force lets our scratch ref leave the commit of the call before.
        options = ["--quiet", "--force", "--date-format=now"]
        return self._git.text("fast-import", *options, stdin=b"".join(stream))

    def push(self, commit: str) -> None:
        refspec = f"{commit}:refs/heads/{self.branch}"
        self._git.transfer(self._url, "push", "--progress", "--no-signed", "--", self._url, refspec)

    def _fetch(self, refspec: str, depth: int) -> None:
        command = ["fetch", "--progress", "--no-tags", "--no-recurse-submodules"]
        try:
            self._git.transfer(self._url, *command, f"--depth={depth}", "--", self._url, refspec)
        except GitError as error:
            if "does not support shallow" not in error.output:
                raise
            self._git.transfer(self._url, *command, "--", self._url, refspec)


def _quoted(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
