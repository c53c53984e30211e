"""Committing files to a branch that others also push to, without a work tree."""

import hashlib
import random
import re
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from benchfleet_coordinator.publishing.branch_clone import BranchClone, TreeEntry
from benchfleet_coordinator.publishing.shrinkage import refuse_shrinkage, size_of
from benchfleet_shared.errors import BenchfleetError, InputError, UnavailableError
from benchfleet_shared.git.command import Git, GitError, SilentHostError, is_sha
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
class BranchChange:
    """The files and the message of one commit to a publishing branch."""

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
    """Those of `files` that are written only if the branch lacks them."""
    guarded: Collection[str] = ()
    """Those of `files` that must not lose most of what they hold on the branch."""
    obsolete: Collection[str] = ()
    """Files to remove from the branch, unless they are among `files`."""
    listings: Callable[[Collection[str]], Mapping[str, bytes]] = lambda _paths: {}
    """Makes further files from the paths that the branch will have, anew after each lost race."""


def push_files(git: Git, url: str, branch: str, change: BranchChange) -> str | None:
    """Adds one commit to the branch, and returns it; None when nothing changed."""
    _validate(change)
    try:
        git.directory.mkdir(parents=True, exist_ok=True)
        _check_branch(git, branch)
        clone = BranchClone(git, url, branch)
        with clone.locked():
            try:
                return _publish(clone, change)
            except SilentHostError:
                raise
            except GitError as error:
                if re.search(_OUTAGE, error.output) or re.search(_NO_ACCESS, error.output):
                    raise
            # The clone may be damaged, which shows in many ways, so try once in a new one.
            clone.replace()
            return _publish(clone, change)
    except SilentHostError as error:
        raise UnavailableError(f"cannot publish to {branch}: {error}; check that host") from error
    except GitError as error:
        # Without the cause, whose text may show a password in the URL.
        raise _translate_error(error.output, url, branch) from None
    except OSError as error:
        raise UnavailableError(
            f"cannot work in {git.directory} ({error.strerror}); check its disk and permissions"
        ) from error


def _publish(clone: BranchClone, wanted: BranchChange) -> str | None:
    tip = clone.fetch_tip()
    for attempt in range(_ATTEMPTS):
        tree = clone.tree(tip)
        change = replace(wanted, files={**wanted.listings({*tree, *wanted.files}), **wanted.files})
        modes = _modes_of_changed_files(change, tree)
        removed = [
            path for path in change.obsolete if _is_file(tree, path) and path not in change.files
        ]
        if not (modes or removed):
            return None
        _check_up_to_date(clone, change, tip, tree, modes)
        _check_shrinkage(clone, change, tree, modes)
        commit = clone.commit(tip, change.author, _message(change), change.files, modes, removed)
        try:
            clone.push(commit)
            return commit
        except GitError as error:
            time.sleep(random.uniform(0, min(0.05 * 2**attempt, 2)))
            parent, tip = tip, clone.fetch_tip()
            if tip == commit:
                return commit
            # Hosts word a lost race in many ways, so a tip that has moved counts as one too.
            if tip == parent and not re.search(_RACE, error.output):
                raise
    raise UnavailableError(f"others kept pushing to {clone.branch!r} first; try again later")


def _modes_of_changed_files(change: BranchChange, tree: Mapping[str, TreeEntry]) -> dict[str, str]:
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
        if old != TreeEntry(mode, blob.hexdigest()):
            modes[path] = mode
    return modes


def _check_up_to_date(
    clone: BranchClone,
    change: BranchChange,
    tip: str | None,
    tree: Mapping[str, TreeEntry],
    changed: Collection[str],
) -> None:
    paths = sorted(path for path in change.derived if path in changed)
    if not paths or change.derived_from == tip:
        return
    # If that commit is gone, all of them count as changed.
    if change.derived_from is None or clone.has_or_fetch(change.derived_from):
        old_tree = clone.tree(change.derived_from)
        paths = [path for path in paths if old_tree.get(path) != tree.get(path)]
    if paths:
        raise OutdatedError(
            f"{clone.branch!r} has changed since {paths[0]!r} was computed; compute it again"
        )


def _check_shrinkage(
    clone: BranchClone,
    change: BranchChange,
    tree: Mapping[str, TreeEntry],
    changed: Collection[str],
) -> None:
    paths = sorted(path for path in change.guarded if path in changed and _is_file(tree, path))
    before = map(size_of, clone.blobs([tree[path].oid for path in paths]))
    sizes = {
        path: (old, size_of(change.files[path])) for path, old in zip(paths, before, strict=True)
    }
    refuse_shrinkage(clone.branch, sizes)


def _is_file(tree: Mapping[str, TreeEntry], path: str) -> bool:
    return path in tree and tree[path].mode in (_FILE, _EXECUTABLE)


def _validate(change: BranchChange) -> None:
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


def _message(change: BranchChange) -> str:
    message = change.message.strip()
    trailer = f"Signed-off-by: {change.author}"
    if change.signoff and trailer not in message.split("\n")[1:]:
        ends_in_trailers = re.search(r"\n(\n[\w-]+: .*)+\Z", message)
        message += ("\n" if ends_in_trailers else "\n\n") + trailer
    return message + "\n"


def _translate_error(output: str, url: str, branch: str) -> BenchfleetError:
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
