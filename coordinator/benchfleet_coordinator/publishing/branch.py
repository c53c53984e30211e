"""Committing files to a branch that others also push to, without a work tree."""

import contextlib
import fcntl
import hashlib
import random
import re
import shutil
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from benchfleet_shared.errors import BenchfleetError, InputError, UnavailableError
from benchfleet_shared.git.command import Git, GitError, is_sha
from benchfleet_shared.text.sanitize import one_line, without_controls

_ATTEMPTS = 25
_FILE, _EXECUTABLE, _FOLDER, _LINK, _SUBMODULE = "100644", "100755", "040000", "120000", "160000"
_KINDS = {_FOLDER: "folder", _LINK: "link", _SUBMODULE: "submodule"}

# Git has one exit code for all of these. Each phrase has a space, so no branch or URL holds one.
_RACE = r" \[rejected\]|\.lock': File exists"
_OUTAGE = (
    r"(?i)returned error: (408|429|5\d\d)|HTTP (408|429|5\d\d)|rate limit|server error|timed out"
    r"|service unavailable|could not resolve|(failed|unable) to (connect|look up)|did not finish"
    r"|connection (refused|reset|closed)|error in commit_refs"
)
_NO_ACCESS = (
    r"(?i)returned error: 4\d\d|authentication failed|could not read (username|password)"
    r"|permission denied|permission to .* denied|access denied|repository .*not found"
    r"|appear to be a git repository|host key verification|certificate (problem|verification)"
    r"|transport '.*' not allowed|mismatched algorithms|support this repository's hash"
)
_DECLINED = r" \[remote rejected\]"


class OutdatedError(BenchfleetError):
    """Files were computed from content that the branch no longer has; compute them again."""


@dataclass(frozen=True)
class Change:
    files: Mapping[str, bytes]
    message: str
    author: str
    """`Name <email>`, who is also the committer."""
    signoff: bool
    derived: Collection[str] = ()
    """Those of `files` that were computed from the branch's content at `derived_from`."""
    derived_from: str | None = None
    """None if the branch did not exist then."""
    only_new: Collection[str] = ()
    """Those of `files` that are to replace nothing."""


class _Entry(NamedTuple):
    mode: str
    oid: str


def push_files(git: Git, url: str, branch: str, change: Change) -> str | None:
    """Adds one commit to the branch, and returns it; None when nothing changed."""
    _check(change)
    try:
        git.directory.mkdir(parents=True, exist_ok=True)
        _check_branch(git, branch)
        copy = _Copy(git, url, branch)
        with copy.held():
            try:
                return _publish(copy, change)
            except GitError as error:
                if re.search(_OUTAGE, error.output) or re.search(_NO_ACCESS, error.output):
                    raise
            # Damage has too many symptoms to list; what also fails in a new copy is not damage.
            copy.replace()
            return _publish(copy, change)
    except GitError as error:
        # Without the cause, whose text may show a password in the URL.
        raise _explained(error.output, url, branch) from None
    except OSError as error:
        raise UnavailableError(
            f"cannot work in {git.directory} ({error.strerror}); check its disk and permissions"
        ) from error


def _publish(copy: "_Copy", change: Change) -> str | None:
    tip = copy.fetch_tip()
    for attempt in range(_ATTEMPTS):
        tree = copy.tree(tip)
        modes = _modes_of_changed_files(change, tree)
        if not modes:
            return None
        _check_up_to_date(copy, change, tip, tree, modes)
        commit = copy.commit(tip, change, modes)
        try:
            copy.push(commit)
            return commit
        except GitError as error:
            time.sleep(random.uniform(0, min(0.05 * 2**attempt, 2)))
            parent, tip = tip, copy.fetch_tip()
            if tip == commit:
                return commit
            # Hosts word a lost race in many ways, so a tip that has moved counts as one too.
            if tip == parent and not re.search(_RACE, error.output):
                raise
    raise UnavailableError(f"others kept pushing to {copy.branch!r} first; try again later")


def _modes_of_changed_files(change: Change, tree: Mapping[str, _Entry]) -> dict[str, str]:
    modes = {}
    for path, content in change.files.items():
        if path in tree and path in change.only_new:
            continue
        # Left to itself, git would delete whatever is in the way.
        for folder in _folders(path):
            if folder in tree and tree[folder].mode != _FOLDER:
                kind = _KINDS.get(tree[folder].mode, "file")
                raise InputError(f"{path!r} lies below the {kind} {folder!r}; choose another path")
        old = tree.get(path)
        if old and old.mode in (_FOLDER, _SUBMODULE):
            raise InputError(f"{path!r} would replace a {_KINDS[old.mode]}; choose another path")
        mode = _EXECUTABLE if old and old.mode == _EXECUTABLE else _FILE
        blob = hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False)
        if old != _Entry(mode, blob.hexdigest()):
            modes[path] = mode
    return modes


def _check_up_to_date(
    copy: "_Copy",
    change: Change,
    tip: str | None,
    tree: Mapping[str, _Entry],
    changed: Collection[str],
) -> None:
    paths = sorted(path for path in change.derived if path in changed)
    if not paths or change.derived_from == tip:
        return
    # If that commit is gone, nothing shows that any of them is as it was.
    if change.derived_from is None or copy.obtain(change.derived_from):
        then = copy.tree(change.derived_from)
        paths = [path for path in paths if then.get(path) != tree.get(path)]
    if paths:
        raise OutdatedError(
            f"{copy.branch!r} has changed since {paths[0]!r} was computed; compute it again"
        )


def _check(change: Change) -> None:
    for path in change.files:
        # Windows takes the other spellings for `.git`, so hosts and clients refuse them too.
        bad_part = r"(?i)\.{0,2}|(\.git|git~1)[. ]*"
        if _has_controls(path) or any(re.fullmatch(bad_part, part) for part in path.split("/")):
            raise InputError(
                f"cannot publish to {path!r}; use a relative path without empty parts, "
                "`.`, `..`, `.git` or control characters"
            )
        for folder in _folders(path):
            if folder in change.files:
                raise InputError(f"{path!r} lies below the file {folder!r}; choose another path")
    if _has_controls(change.author) or not re.fullmatch(r"[^<>\s][^<>]* <[^<>]+>", change.author):
        raise InputError(f"{change.author!r} is not an author; write it as `Name <email>`")
    if not change.message.strip() or re.search(r"[\0\ud800-\udfff]", change.message):
        raise InputError("the commit message is empty or is not text; write another")
    if change.derived_from is not None and not is_sha(change.derived_from):
        raise InputError(f"{change.derived_from!r} is not a commit; give its full hash")


def _check_branch(git: Git, branch: str) -> None:
    if (
        _has_controls(branch)
        or branch in ("HEAD", "@")
        or branch.startswith(("-", "refs/"))
        or git.ask("check-ref-format", f"refs/heads/{branch}") is None
    ):
        raise InputError(f"{branch!r} is not a valid name for a branch; choose another")


def _has_controls(text: str) -> bool:
    return one_line(text) != text


def _folders(path: str) -> list[str]:
    return [str(folder) for folder in PurePosixPath(path).parents[:-1]]


def _message(change: Change) -> str:
    message = change.message.strip()
    trailer = f"Signed-off-by: {change.author}"
    if change.signoff and trailer not in message.split("\n")[1:]:
        ends_in_trailers = re.search(r"\n(\n[\w-]+: .*)+\Z", message)
        message += ("\n" if ends_in_trailers else "\n\n") + trailer
    return message + "\n"


def _explained(output: str, url: str, branch: str) -> BenchfleetError:
    def shown(text: str) -> str:
        return re.sub(r"(?<=://)[^/\s]*@", "", without_controls(text))

    noise = ("hint:", "warning:", "Warning:", "To ", "error: failed to push some refs")
    lines = [line for line in shown(output).splitlines() if not line.startswith(noise)]
    words = " ".join(re.sub(r"^(remote:|fatal:|error:| !|\s)+", "", line) for line in lines).split()
    cause = f"cannot publish to {branch!r} of {one_line(shown(url))}: {' '.join(words)[:300]}"
    if not re.search(_OUTAGE, output):
        if re.search(_DECLINED, output):
            return InputError(f"{cause}; allow this push there, or choose another branch")
        if re.search(_NO_ACCESS, output):
            return InputError(f"{cause}; check the URL, and that the credential may push")
    return UnavailableError(f"{cause}; try again later")


class _Copy:
    """A disposable bare repository that holds the tip of a remote branch."""

    def __init__(self, copies: Git, url: str, branch: str) -> None:
        self.branch = branch
        self._url = url
        self._path = copies.directory.absolute() / f"{_digest(url)}.publishing.git"
        # A digest, since `a` and `a/b` cannot both be refs, and one may follow the other.
        self._tip = f"refs/tips/{_digest(branch)}"
        # GIT_DIR, or git would take a damaged copy for a folder of some repository around it.
        env = {**copies.env, "GIT_DIR": str(self._path)}
        self._git = Git(self._path, env, copies.timeout_seconds, copies.raise_if_cancelled)

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Keeps out other threads and processes, which would only race us to the host."""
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

    def obtain(self, commit: str) -> bool:
        """Whether an earlier commit is here, or could be fetched."""
        if self._git.commit(commit):
            return True
        try:
            self._fetch(f"+{commit}:refs/earlier", depth=1)
        except GitError:
            # Some hosts give commits only by way of a branch. An outage raises here.
            self.fetch_tip(depth=100)
        return self._git.commit(commit) is not None

    def tree(self, commit: str | None) -> dict[str, _Entry]:
        listing = self._git.run("ls-tree", "-r", "-t", "-z", commit) if commit else b""
        entries = {}
        for record in listing.decode(errors="surrogateescape").split("\0")[:-1]:
            details, _, path = record.partition("\t")
            mode, _, oid = details.split()
            entries[path] = _Entry(mode, oid)
        return entries

    def commit(self, parent: str | None, change: Change, modes: Mapping[str, str]) -> str:
        """One process writes every object. Data goes by length, so it is never read as commands."""

        def data(content: bytes) -> bytes:
            return b"data %d\n%b\n" % (len(content), content)

        stream = [
            f"commit refs/made\nmark :1\ncommitter {change.author} now\n".encode(),
            data(_message(change).encode()),
            f"from {parent}\n".encode() if parent else b"",
        ]
        for path, mode in modes.items():
            quoted = path.replace("\\", "\\\\").replace('"', '\\"')
            stream += [f'M {mode} inline "{quoted}"\n'.encode(), data(change.files[path])]
        stream.append(b"\nget-mark :1\n")
        # --force lets our scratch ref leave the commit of the call before.
        options = ["--quiet", "--force", "--date-format=now"]
        return self._git.text("fast-import", *options, stdin=b"".join(stream))

    def push(self, commit: str) -> None:
        refspec = f"{commit}:refs/heads/{self.branch}"
        self._git.run("push", "--quiet", "--no-signed", "--", self._url, refspec)

    def _fetch(self, refspec: str, depth: int) -> None:
        command = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"]
        try:
            self._git.run(*command, f"--depth={depth}", "--", self._url, refspec)
        except GitError as error:
            if "does not support shallow" not in error.output:
                raise
            self._git.run(*command, "--", self._url, refspec)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
