"""Queries on a repository's mirror: refs, ancestry and suite files."""

import contextlib
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from benchfleet_coordinator.git import dependabot
from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.git.command import GitError, is_local, is_sha
from benchfleet_shared.git.mirror import Mirror
from benchfleet_shared.model.limits import MAX_SUITE_FILE_BYTES, SUITE_FILE
from benchfleet_shared.suite.load import load_suite_file
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.text.sanitize import one_line
from benchfleet_shared.text.suggest import did_you_mean

_NO_SUCH_REF = re.compile(
    "couldn't find remote ref|no such remote ref|not our ref|unadvertised object|invalid refspec"
    "|Unable to find",
    re.IGNORECASE,
)
"""How git and its hosts say that something is not there, as opposed to failing."""
_REF_FORMAT = "%(refname)%00%(objectname)%00%(HEAD)%00%(authorname)%00%(committername)%00%(subject)"


class _Ref(NamedTuple):
    name: str
    sha: str
    head_mark: str
    author: str
    committer: str
    subject: str


class CommitInfo(NamedTuple):
    """A commit's parents, and the first line of its message."""

    parents: list[str]
    subject: str


class DatedCommit(NamedTuple):
    """A commit's Unix time, and its parents."""

    time: int
    parents: list[str]


def _subject(text: str) -> str:
    return one_line(text)[:200]


class GitRepository:
    """A freshly fetched mirror of a repository. A failure of git is raised, never answered."""

    def __init__(self, name: str, mirror: Mirror, dependabot_branches: Collection[str]) -> None:
        """`dependabot_branches` are those from which Dependabot has opened pull requests."""
        self._name = name
        self._dependabot_branches = dependabot_branches
        self._mirror = mirror
        self._git = mirror.git
        self._read_refs()
        if self._refs and not self._head_ref:  # The default branch may have been renamed.
            mirror.update_head()
            self._read_refs()

    def _read_refs(self) -> None:
        listing = self._git.text("for-each-ref", f"--format={_REF_FORMAT}")
        refs = [_Ref(*line.split("\0", 5)) for line in listing.split("\n") if line]
        self._refs = {each.name: each.sha for each in refs}
        # Only `git log` converts a message that is not in UTF-8.
        self._subjects = {each.sha: each.subject for each in refs if each.subject.isprintable()}
        self._head_ref = next((each.name for each in refs if each.head_mark == "*"), "")
        self._pushed_by_dependabot = {
            each.name
            for each in refs
            if dependabot.pushed_commit(each.author, each.committer, each.subject)
        }

    def tips(self) -> dict[str, str]:
        """Each branch's commit, by the branch's name."""
        prefix = "refs/heads/"
        return {
            r.removeprefix(prefix): sha for r, sha in self._refs.items() if r.startswith(prefix)
        }

    def has(self, sha: str) -> bool:
        """Whether the commit exists. One that is on no branch is fetched first."""
        return bool(self._git.commit(sha) or self._fetch_unmirrored(sha))

    def fetch_ref(self, ref: str) -> str | None:
        """Fetch a ref that is no branch or tag, such as a pull request's, and return its commit."""
        return self._fetch_unmirrored(ref)

    def changed_paths(self, base: str | None, head: str) -> Iterator[str]:
        """The paths that differ between two commits; with no base, all of head's.

        Git runs only if the iterator is read.
        """
        command = ("diff-tree", base, head) if base else ("ls-tree", head)
        yield from self._git.records(command[0], "-r", "-z", "--name-only", *command[1:])

    def resolve(self, ref: str) -> str:
        """The commit that a branch, tag or revision names."""
        if f"refs/heads/{ref}" in self._refs:
            return self._refs[f"refs/heads/{ref}"]
        if sha := self._fetch_unmirrored(ref) or self._git.commit(ref):
            return sha
        names = [each.split("/", 2)[-1] for each in self._refs]
        remedy = did_you_mean(ref, names, "push it there first, or check the spelling")
        raise NotFoundError(f"{self._name} has no branch, tag or commit {ref!r}; {remedy}")

    def default_branch(self) -> str | None:
        checked_out = self._head_ref.removeprefix("refs/heads/")
        # In a local working copy, HEAD is just what somebody has checked out, so it ranks last.
        names = (
            ["main", "master", checked_out]
            if is_local(self._mirror.url)
            else [checked_out, "main", "master"]
        )
        return next((name for name in names if f"refs/heads/{name}" in self._refs), None)

    def merge_base(self, one: str, other: str) -> str | None:
        return self._git.ask("merge-base", one, other)

    def parent(self, sha: str) -> str | None:
        return self._git.commit(f"{sha}^")

    def ahead_and_behind(self, head: str, base: str) -> tuple[int, int]:
        """How many commits only `head` has, and how many only `base` has."""
        ahead, behind = self._git.text(
            "rev-list", "--count", "--left-right", f"{head}...{base}"
        ).split()
        return int(ahead), int(behind)

    def is_ancestor(self, earlier: str, later: str) -> bool:
        """Whether `earlier` is `later` or one of its ancestors."""
        if earlier == later:
            return True
        # A commit that was force-pushed away may be missing, and is then nobody's ancestor.
        exist = all(
            each in self._refs.values() or self._git.commit(each) for each in (earlier, later)
        )
        return exist and self.merge_base(earlier, later) == earlier

    def depth(self, sha: str) -> int:
        """How many commits lead up to this one, itself included."""
        return int(self._git.text("rev-list", "--count", sha))

    def subject(self, sha: str) -> str:
        return _subject(self._subjects.get(sha) or self._git.text("log", "-1", "--format=%s", sha))

    def commits_between(self, base: str, head: str, limit: int) -> dict[str, CommitInfo]:
        """Up to `limit` of the commits that `head` has and `base` lacks, newest first."""
        format_ = "--format=%H%x00%P%x00%s"
        fields = self._git.records("log", "-z", format_, f"-{limit}", head, f"^{base}", "--")
        return {
            sha: CommitInfo(parents.split(), _subject(subject))
            for sha, parents, subject in zip(*(fields[n::3] for n in range(3)), strict=True)
        }

    def first_parents(self, head: str, after: str | None) -> list[str]:
        """`head` and its first parents, back to but without `after`; oldest first."""
        ends = [head, f"^{after}"] if after else [head]
        return self._git.text("rev-list", "--first-parent", "--reverse", *ends, "--").split()

    def date(self, sha: str) -> int:
        """The Unix time of a commit."""
        return int(self._git.text("rev-list", "-1", "--timestamp", sha).split()[0])

    def ancestry(self, sha: str) -> dict[str, DatedCommit]:
        """This commit and each ancestor, by SHA: oldest first, but never before its parents."""
        options = "--date-order", "--reverse", "--timestamp", "--parents"
        rows = map(str.split, self._git.text("rev-list", *options, sha).split("\n"))
        return {each: DatedCommit(int(time), parents) for time, each, *parents in rows}

    def reachable(self, commits: Collection[str], tip: str) -> set[str]:
        """Those of `commits` that are `tip` or its ancestors."""
        rev_list = ["rev-list", "--ignore-missing", "--stdin"]
        names = "".join(f"{sha}\n" for sha in commits).encode()
        present = self._git.text(*rev_list, "--no-walk", stdin=names).split() if names else []
        return {*present} - {*self._git.text(*rev_list, stdin=f"^{tip}\n".encode() + names).split()}

    def is_dependabots(self, branch: str) -> bool:
        """Whether a branch is Dependabot's, by its name, a pull request or its newest commit."""
        # It pushes before it opens the pull request, and others may push to the branch after that.
        has_a_sign = (
            dependabot.names_its_branch(branch)
            or branch in self._dependabot_branches
            or f"refs/heads/{branch}" in self._pushed_by_dependabot
        )
        return has_a_sign and branch != self.default_branch()

    def is_on_a_branch(self, sha: str) -> bool:
        """Whether the commit is on a branch that is trusted, which Dependabot's are not."""
        trusted = {
            f"refs/heads/{name}": tip
            for name, tip in self.tips().items()
            if not self.is_dependabots(name)
        }
        listing = "for-each-ref", "--format=%(refname)", "--contains", sha, "refs/heads/"
        return sha in trusted.values() or any(
            ref in trusted for ref in self._git.text(*listing).split("\n")
        )

    def suite_file(self, sha: str) -> bytes | None:
        """The suite file at a commit, or None. A file over the size limit is cut just past it."""
        return self._git.file(sha, SUITE_FILE, MAX_SUITE_FILE_BYTES)

    def suites_at(self, sha: str, source: str = SUITE_FILE) -> dict[str, Suite]:
        """The suites at a commit, by name. Errors call the file `source`."""
        data = self.suite_file(sha)
        return {} if data is None else load_suite_file(data, source).suites

    def default_suites(self) -> dict[str, Suite]:
        """The suites at the tip of the default branch."""
        branch = self.default_branch()
        return self.suites_at(self.resolve(branch), f"{SUITE_FILE} on {branch}") if branch else {}

    def last_valid_default_suites(self) -> dict[str, Suite]:
        """As `default_suites`, but while the file is broken, from its last version that was not."""
        with contextlib.suppress(InputError):
            return self.default_suites()
        tip = self.resolve(self.default_branch() or "HEAD")
        versions = self._git.text("rev-list", "--first-parent", "-100", tip, "--", SUITE_FILE)
        for sha in versions.split():
            with contextlib.suppress(InputError):
                return self.suites_at(sha)
        return {}

    def notify_secrets(self) -> list[str]:
        """The secrets that hold the addresses to which the default branch sends notifications."""
        suites = self.last_valid_default_suites().values()
        return sorted({entry.secret for suite in suites for entry in suite.notify})

    def _fetch_unmirrored(self, ref: str) -> str | None:
        """Fetch and resolve what a mirror lacks: HEAD, a pull request's ref or a stray commit."""
        match = re.fullmatch(
            r"(HEAD|refs/(?!heads/|tags/)[\w./-]+|[0-9a-f]{40,64})([~^][\d~^]*)?", ref
        )
        if not match or (is_sha(match[1]) and self._git.commit(match[1])):
            return None
        try:
            self._mirror.fetch(f"+{match[1]}:refs/fetched/{match[1]}")
        except GitError as error:
            if _NO_SUCH_REF.search(error.output):
                return None
            raise
        return self._git.commit(f"refs/fetched/{ref}")
