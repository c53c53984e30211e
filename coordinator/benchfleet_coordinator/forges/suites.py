"""The suites of a pull request. A change may say what to run, but not by which rules."""

from dataclasses import dataclass

from benchfleet_coordinator.forges.github.payloads import PullRequest
from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_shared.errors import InputError, UnavailableError
from benchfleet_shared.model.limits import SUITE_FILE
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.suite.triggers import Triggers

_FROM_HEAD = ("build", "run", "supported_if", "artifacts")


def combine(target: dict[str, Suite], head: dict[str, Suite], trusted: bool) -> dict[str, Suite]:
    combined = {
        name: suite.model_copy(
            update={key: getattr(head.get(name, suite), key) for key in _FROM_HEAD}
            # Or the change that renames a benchmark would go unjudged.
            | {"aliases": head.get(name, suite).aliases | suite.aliases}
        )
        for name, suite in target.items()
    }
    if not trusted:
        return combined
    # Or adding a suite would be a way to run a commit that waits for approval.
    guarded = [s.triggers for s in target.values() if _always_asks(s.triggers)]
    for name in head.keys() - combined.keys():
        new = head[name].model_copy(update={"secrets": (), "publish": ()})
        combined[name] = _guarded_by(guarded[0], new) if guarded else new
    return dict(sorted(combined.items()))


def _always_asks(triggers: Triggers) -> bool:
    return triggers.pull_request is not None and triggers.pull_request.approval == "always"


def _guarded_by(guard: Triggers, suite: Suite) -> Suite:
    own = suite.triggers.pull_request
    asking = own and own.model_copy(update={"approval": "always"})
    triggers = suite.triggers.model_copy(update={"pull_request": asking, "comment": guard.comment})
    return suite.model_copy(update={"triggers": triggers})


@dataclass(frozen=True)
class PullSuites:
    suites: dict[str, Suite]
    problem: str | None
    """With a broken suite file, `suites` serves to recognise commands, but nothing may start."""

    @classmethod
    def read(cls, pull: PullRequest, history: GitRepository) -> "PullSuites":
        # Not every git host hands out a commit by its SHA alone.
        sha = pull.head.sha
        if not (history.has(sha) or (history.pull_head(pull.number) and history.has(sha))):
            raise UnavailableError(f"commit {pull.head.sha[:10]} cannot be fetched yet")
        trusted = not pull.is_fork and history.is_on_a_branch(pull.head.sha)
        tip = history.resolve(pull.base.ref)
        target, target_problem = _attempt(history, tip, f"{SUITE_FILE} on {pull.base.ref}")
        head, head_problem = _attempt(history, pull.head.sha, SUITE_FILE)
        # A trusted head that mends the target's broken file is as one that brings its first.
        mends = trusted and bool(head)
        return cls(
            combine(target, head, trusted), head_problem or (None if mends else target_problem)
        )


def _attempt(history: GitRepository, sha: str, source: str) -> tuple[dict[str, Suite], str | None]:
    try:
        return history.suites_at(sha, source), None
    except InputError as error:
        return {}, str(error)
