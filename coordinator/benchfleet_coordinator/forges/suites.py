"""The suites of a pull request. A change may say what to run, but not by which rules."""

from dataclasses import dataclass

from benchfleet_coordinator.forges.events import PullRequest
from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_shared.errors import InputError, UnavailableError
from benchfleet_shared.model.limits import SUITE_FILE
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.suite.pull_requests import KEYS_FROM_HEAD
from benchfleet_shared.suite.triggers import Triggers


def combine(target: dict[str, Suite], head: dict[str, Suite], trusted: bool) -> dict[str, Suite]:
    """The target's suites with head's commands, plus head's new suites if head is trusted."""
    combined = {
        name: suite.model_copy(
            update={key: getattr(head.get(name, suite), key) for key in KEYS_FROM_HEAD}
            # Without head's aliases, a change that renames a benchmark would go unjudged.
            | {"aliases": head.get(name, suite).aliases | suite.aliases}
        )
        for name, suite in target.items()
    }
    if not trusted:
        return combined
    # Adding a suite must not be a way to run a commit that waits for approval.
    guarded = [s.triggers for s in target.values() if _always_needs_approval(s.triggers)]
    for name in head.keys() - combined.keys():
        new = head[name].model_copy(update={"secrets": (), "publish": ()})
        combined[name] = _with_approval_of(guarded[0], new) if guarded else new
    return dict(sorted(combined.items()))


def _always_needs_approval(triggers: Triggers) -> bool:
    return triggers.pull_request is not None and triggers.pull_request.approval == "always"


def _with_approval_of(rules: Triggers, suite: Suite) -> Suite:
    own = suite.triggers.pull_request
    with_approval = own and own.model_copy(update={"approval": "always"})
    triggers = suite.triggers.model_copy(
        update={"pull_request": with_approval, "comment": rules.comment}
    )
    return suite.model_copy(update={"triggers": triggers})


@dataclass(frozen=True)
class PullSuites:
    """The suites that apply to a pull request, and what is wrong with its suite files."""

    suites: dict[str, Suite]
    problem: str | None
    """With a broken suite file, `suites` serves to recognise commands, but nothing may start."""

    @classmethod
    def read(cls, pull: PullRequest, ref: str, git: GitRepository) -> "PullSuites":
        """Read both suite files, fetching the head from `ref` if need be."""
        # Not every git host hands out a commit by its SHA alone.
        sha = pull.head_sha
        if not (git.has(sha) or (git.fetch_ref(ref) and git.has(sha))):
            raise UnavailableError(f"commit {pull.head_sha[:10]} cannot be fetched yet")
        trusted = not pull.is_fork and git.is_on_a_branch(pull.head_sha)
        tip = git.resolve(pull.base_branch)
        target, target_problem = _suites_or_problem(git, tip, f"{SUITE_FILE} on {pull.base_branch}")
        head, head_problem = _suites_or_problem(git, pull.head_sha, SUITE_FILE)
        # A trusted head that mends the target's broken file counts as adding the first one.
        mends = trusted and bool(head)
        return cls(
            combine(target, head, trusted), head_problem or (None if mends else target_problem)
        )


def _suites_or_problem(
    git: GitRepository, sha: str, source: str
) -> tuple[dict[str, Suite], str | None]:
    try:
        return git.suites_at(sha, source), None
    except InputError as error:
        return {}, str(error)
