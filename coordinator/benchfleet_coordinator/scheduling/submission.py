"""What people ask for by hand: a repository to be added, a run to be queued."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlmodel import Session

from benchfleet_coordinator.git.mirrors import FetchError, Mirrors
from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.scheduling.planner import ResolvedRef, RunRequest, plan_run, retry
from benchfleet_coordinator.store import audit, repositories, runs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Repository, Run, Token
from benchfleet_shared.errors import ConflictError, InputError, NotFoundError
from benchfleet_shared.model.limits import SUITE_FILE
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.suite.inputs import resolve_inputs
from benchfleet_shared.suite.load import choose_suite, load_suite_file
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.text.quantities import plural


@dataclass(frozen=True)
class Submission:
    repository: str
    head: str
    base: str | None
    suite: str | None
    inputs: Mapping[str, str]
    adjustments: MeasureOptions
    suite_file: bytes | None
    token: Token


class Intake:
    def __init__(self, database: Database, mirrors: Mirrors) -> None:
        self._database = database
        self._mirrors = mirrors

    async def check_repository(self, name: str, url: str) -> None:
        """Mirror it now, so that a wrong URL is refused by the command that gave it."""
        repositories.check(name, url)
        try:
            await self._mirrors.read(Repository(name=name, url=url, created_at=now()), id)
        except FetchError as error:
            raise InputError(str(error)) from error

    async def retry(self, run_id: str, by: str) -> Run:
        await check_still_trusted(self._database, self._mirrors, run_id)
        return await self._database.write(retry, run_id, by, now())

    async def submit(self, submission: Submission) -> Run:
        repository = await self._database.read(repositories.find, submission.repository)
        drafted = await self._mirrors.read(
            repository,
            lambda history: plan_run(_wanted(submission, history), repository, history, now()),
        )

        def enqueue(session: Session) -> Run:
            if submission.suite_file:  # Its commands are in no commit.
                subject = f"{drafted.run.id}, on {repository.name}"
                audit.record(session, submission.token.signature, "run-own-suite", subject, now())
            return drafted.enqueue(session, now())

        return await self._database.write(enqueue)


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


def _wanted(submission: Submission, history: GitRepository) -> RunRequest:
    head = history.resolve(submission.head)
    source = submission.suite_file or history.suite_file(head)
    if source is None:
        raise NotFoundError(
            f"{submission.head} has no {SUITE_FILE}; write one with `benchctl init`, and push it"
        )
    name, suite = choose_suite(load_suite_file(source), submission.suite)
    base, caveat = None, None
    if suite.sides == "commits" and submission.base is not None:
        base, caveat = _named_base(submission.base, head, history)
    elif suite.sides == "commits":
        base = _default_base(head, suite, history)
        caveat = None if base else "Head is the first commit, so it is measured alone."
    return RunRequest(
        suite_name=name,
        suite=suite,
        head=ResolvedRef(head, submission.head),
        base=base,
        submitted_by=submission.token.holder,
        inputs=resolve_inputs(suite, submission.inputs),
        adjustments=submission.adjustments,
        caveats=(caveat,) if caveat else (),
        branch=None if submission.suite_file else _branch_of(submission.head, head, history),
    )


def _branch_of(ref: str, head: str, history: GitRepository) -> str | None:
    """The branch that was named; or the default one, for an earlier commit of it."""
    tips, name = history.tips(), ref.removeprefix("refs/heads/")
    if name in tips:
        return name
    default = history.default_branch()
    return default if default and history.is_ancestor(head, tips[default]) else None


def _named_base(ref: str, head: str, history: GitRepository) -> tuple[ResolvedRef, str | None]:
    sha = history.resolve(ref)
    ahead, behind = history.ahead_and_behind(head, sha)
    caveat = (
        f"Base has {plural(behind, 'commit')} that head lacks, whose effect counts as head's; "
        "leave base out to compare with the merge base."
    )
    return ResolvedRef(sha, ref), caveat if ahead and behind else None


def _default_base(head: str, suite: Suite, history: GitRepository) -> ResolvedRef | None:
    branch = history.default_branch()
    if branch is None:
        raise InputError("the repository has no default branch; name a base with --base")
    base = base_on(branch, head, suite, history)
    return base if base.sha != head else parent_of(head, history)


def base_on(branch: str, head: str, suite: Suite, history: GitRepository) -> ResolvedRef:
    """What `head` is compared with, on its way into `branch`."""
    tip = history.resolve(branch)
    sha = tip if suite.base == "tip" else history.merge_base(head, tip)
    if sha is None:
        raise InputError(f"head shares no history with {branch}; name a base, or set `base: tip`")
    return ResolvedRef(sha, branch if sha == tip else f"merge base with {branch}")


def parent_of(head: str, history: GitRepository) -> ResolvedRef | None:
    parent = history.parent(head)
    return ResolvedRef(parent, "head's parent") if parent else None
