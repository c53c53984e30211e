"""Plans a run that somebody asked for by hand, and chooses its base."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.scheduling.planner import (
    PlannedRun,
    ResolvedRef,
    RunRequest,
    plan_run,
)
from benchfleet_coordinator.store import runs
from benchfleet_coordinator.store.database import Database
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_shared.errors import ConflictError, InputError, NotFoundError
from benchfleet_shared.model.limits import SUITE_FILE
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.suite.inputs import resolve_inputs
from benchfleet_shared.suite.load import choose_suite, load_suite_file
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.text.quantities import plural


@dataclass(frozen=True)
class Submission:
    """A request for a run, with its refs not yet resolved."""

    repository: str
    head: str
    base: str | None = None
    """None chooses the base that the suite's `base` key describes."""
    suite: str | None = None
    """None chooses the file's only suite."""
    inputs: Mapping[str, str] = field(default_factory=dict)
    options: MeasureOptions = field(default_factory=MeasureOptions)

    def as_json(self) -> object:
        """A JSON value that two submissions share only if they ask for the same."""
        # Options at their defaults are left out, so that a new option changes no stored digest.
        defaults = vars(MeasureOptions())
        options = {k: v for k, v in vars(self.options).items() if v != defaults[k]}
        return [self.repository, self.head, self.base, self.suite, dict(self.inputs), options]


async def check_still_trusted(database: Database, mirrors: Mirrors, run_id: str) -> None:
    """Refuse to retry a trusted run if one of its commits has since left every branch.

    The retry would give the repository's current secrets to that commit.
    """
    run = await database.read(runs.find, run_id)
    if not (run.trusted and run.finished_at):
        return
    repository = await database.read(lambda session: session.get_one(Repository, run.repository_id))

    def is_on_branches(git: GitRepository) -> bool:
        commits = filter(None, (run.head_sha, run.base_sha))
        return all(git.has(sha) and git.is_on_a_branch(sha) for sha in commits)

    if not await mirrors.read(repository, is_on_branches):
        raise ConflictError(f"a commit of run {run.id} has left every branch; submit a new run")


def plan_submission(
    submission: Submission,
    suite_file: bytes | None,
    submitted_by: str,
    repository: Repository,
    git: GitRepository,
    now: datetime,
) -> PlannedRun:
    """Resolve the submission's refs and plan its jobs. `suite_file` replaces head's own."""
    head = git.resolve(submission.head)
    source = suite_file or git.suite_file(head)
    if source is None:
        raise NotFoundError(
            f"{submission.head} has no {SUITE_FILE}; write one with `benchctl init`, and push it"
        )
    name, suite = choose_suite(load_suite_file(source), submission.suite)
    base, caveat = None, None
    if suite.sides == "commits" and submission.base is not None:
        base, caveat = _named_base(submission.base, head, git)
    elif suite.sides == "commits":
        base = _default_base(head, suite, git)
        caveat = None if base else "Head is the first commit, so it is measured alone."
    request = RunRequest(
        suite_name=name,
        suite=suite,
        head=ResolvedRef(head, submission.head),
        base=base,
        submitted_by=submitted_by,
        inputs=resolve_inputs(suite, submission.inputs),
        adjustments=submission.options,
        caveats=(caveat,) if caveat else (),
        branch=None if suite_file else branch_of(submission.head, head, git),
    )
    return plan_run(request, repository, git, now)


def branch_of(ref: str, head: str, git: GitRepository) -> str | None:
    """Return the branch that `ref` names, or else the default branch if `head` is on it."""
    tips = git.tips()
    name = ref.removeprefix("refs/heads/")
    if name in tips:
        return name
    default = git.default_branch()
    return default if default and git.is_ancestor(head, tips[default]) else None


def _named_base(ref: str, head: str, git: GitRepository) -> tuple[ResolvedRef, str | None]:
    """Resolve the base that the caller named, with a caveat if it has diverged from head."""
    sha = git.resolve(ref)
    ahead, behind = git.ahead_and_behind(head, sha)
    caveat = (
        f"Base has {plural(behind, 'commit')} that head lacks, whose effect counts as head's; "
        "leave base out to compare with the merge base."
    )
    return ResolvedRef(sha, ref), caveat if ahead and behind else None


def _default_base(head: str, suite: Suite, git: GitRepository) -> ResolvedRef | None:
    branch = git.default_branch()
    if branch is None:
        raise InputError("the repository has no default branch; name a base with --base")
    base = base_on(branch, head, suite, git)
    return base if base.sha != head else parent_of(head, git)


def base_on(branch: str, head: str, suite: Suite, git: GitRepository) -> ResolvedRef:
    """Return the commit that `head` is compared with when it is to be merged into `branch`."""
    tip = git.resolve(branch)
    sha = tip if suite.base == "tip" else git.merge_base(head, tip)
    if sha is None:
        raise InputError(f"head shares no history with {branch}; name a base, or set `base: tip`")
    return ResolvedRef(sha, branch if sha == tip else f"merge base with {branch}")


def parent_of(head: str, git: GitRepository) -> ResolvedRef | None:
    parent = git.parent(head)
    return ResolvedRef(parent, "head's parent") if parent else None
